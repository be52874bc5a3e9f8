"""`bisect` names the first release that changes a tokenizer."""

import pytest
from packaging.version import Version

from tests.fault_corpus.fixture_files import copy_pipeline
from tokconform.cli import main
from tokconform.remote import installer
from tokconform.triage.bisection import find_first_change


@pytest.mark.parametrize(
    ("history", "expected"),
    [("gb", (0, 1)), ("gggggb", (4, 5)), ("gbbbbb", (0, 1)), ("gg??gb?b", (4, 5)), ("gg???bb", (1, 5))],
)
def test_untestable_items_are_skipped(history, expected):
    assert find_first_change(history, {"g": False, "b": True, "?": None}.get) == expected


def test_release_that_drops_a_pre_tokenizer_is_named(tmp_path, capsys, monkeypatch):
    """The model has the pipeline, the class and the model_type of SmolLM2. One more release does not install."""
    list_releases = installer.list_releases
    monkeypatch.setattr(installer, "list_releases", lambda *args: [*list_releases(*args), Version("5.2.99")])
    copy_pipeline(tmp_path, "smollm-2", tokenizer_class="GPT2Tokenizer")
    (tmp_path / "config.json").write_text('{"model_type": "llama"}')
    releases = ["--good=transformers==5.2.0", "--bad=transformers<5.5"]
    assert main(["bisect", str(tmp_path), *releases, "--effort=quick", "--only=same-ids", "--jobs=1"]) == 0
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "First release that changes the ids: transformers==5.3.0",
        "Last release that does not: transformers==5.2.0",
        "The change may be in a skipped release: transformers==5.2.99",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--good=4.57.6"], "--good takes a package and its release"),
        (["--good=transformers==4.57.6", "--bad=tokenizers==0.22.2"], "must name one package"),
        (["--good=transformers==4.57.6", "--bad=transformers<5"], "nothing to bisect"),
        (["--good=transformers==4.57.99"], "cannot find a release of transformers==4.57.99"),
        (["--good=transformers==4.57.6", "--corpus=-"], "cannot be stdin"),
    ],
)
def test_invalid_range_is_rejected(capsys, options, message):
    assert main(["bisect", "org/model", *options]) == 2
    assert message in capsys.readouterr().err
