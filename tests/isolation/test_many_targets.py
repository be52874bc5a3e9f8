"""With many targets, each is loaded once, and large ones do not stay in memory."""

import weakref

from tokconform.isolation.supervisor import _group_runs
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.source import Source


def test_only_the_last_of_many_suites_is_shared_between_workers():
    assert list(_group_runs([[1, 2], [3, 4], [5], [6, 7]], 2)) == [[1, 2], [3, 4], [5], [6], [7]]
    assert list(_group_runs([[1, 2], [3, 4], [5]], 2)) == [[1], [2], [3], [4], [5]]


def test_large_tokenizer_is_freed_unless_it_is_the_most_recent(monkeypatch):
    monkeypatch.setattr("tokconform.runner.session._MAX_CACHED_VOCABULARY_SIZE", 10)
    session, references = Session(Settings()), []
    for name in ("bpe", "unigram", "wordpiece"):
        references.append(weakref.ref(session.load_tokenizer(Source(f"fixtures/models/{name}.json"))))
        assert len(references[-1]().adapter.vocabulary) > 10
    assert [reference() is None for reference in references] == [True, False, False]
