"""A value is only recorded if another process, with another hash seed, computes the same one."""

import os
from collections.abc import Iterator, Mapping

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.isolation.worker_process import Worker
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.suite.digests import FEATURES, compute_fingerprint
from tokconform.suite.model import Suite

_QUICK_PARTS = {"vocabulary", "merges", *FEATURES, "texts", "decoding", "vocabulary-decoding"}
_USER_CODE_PROCESS_COUNT = 4
"""A set of two strings has the same order under half of all hash seeds. Library code is verified in one process."""

type Sample = Mapping[str, object]


def take_sample(suite: Suite, tokenizer: TokenizerUnderTest) -> Sample:
    """Return the parts of the fingerprint that are quick to compute, and the ids of the texts of the cases."""
    if journal.current_journal:
        journal.current_journal.begin_check(0)
    sample: dict[str, object] = dict(compute_fingerprint(tokenizer, _QUICK_PARTS).parts)
    for case in suite.cases:
        sample[f"case {case.name}"] = [try_call_on_text(tokenizer.ids_of, text) for text in case.input.texts]
    return sample


def compute_sample_after_load(suite: Suite, session: Session) -> Sample:
    return take_sample(suite, session.get_tokenizer(suite))


def start_seeded_workers(suite: Suite, settings: Settings) -> Iterator[Worker]:
    """Yield workers, one at a time, whose PYTHONHASHSEED differs from each other's and from that of this process."""
    original_seed = os.environ.get("PYTHONHASHSEED")
    first_seed = 100 if original_seed in ("1", "2", "3", "4") else 1
    for offset in range(_USER_CODE_PROCESS_COUNT if suite.runs_user_code else 1):
        os.environ["PYTHONHASHSEED"] = str(first_seed + offset)
        try:
            worker = Worker(settings.runtime_command)
        finally:
            if original_seed is None:
                del os.environ["PYTHONHASHSEED"]
            else:
                os.environ["PYTHONHASHSEED"] = original_seed
        yield worker
