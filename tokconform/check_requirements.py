"""What a check declares about itself, so that the code that runs it does not depend on its id."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class CheckRequirements:
    """How a property must be scheduled, evaluated and reported. The defaults suit most properties."""

    needs_unmodified_tokenizer: bool = False
    """Run it in the first shard, ahead of the properties whose calls may modify the tokenizer."""
    needs_vocabulary: bool = True
    """It does not apply to a bare chat template."""
    shares_calls: bool = False
    """It evaluates the generated calls, whose results are cached, so run all such properties in one shard."""
    is_reported_last: bool = False
    """Report it after the other checks, which describe a fault that it shares with them more precisely."""
    receives_crashes: bool = False
    """Add to its findings the worker crashes that other properties cause."""
    reports_input_format: bool = False
    """If the tokenizer's input format is unusable, report an error. In a full run, the other properties are skipped."""
    must_evaluate_input: bool = False
    """If it discards every generated input, report an error instead of a skip."""
    is_timing_dependent: bool = False
    """Its findings depend on the machine, so its known failures are never stale and `--strict` ignores its warnings."""
    replays_on_base_class: bool = False
    """It tests the methods that a model's class overrides, so only a finding on the base class is a library bug."""
    compares_fingerprint: bool = False
    """It compares with the suite's fingerprint, which `record --overwrite` updates and `--baseline` does not."""
    compares_token_ids: bool = False
    """It compares the ids of two tokenizers. On a corpus, it counts the differing rows and can read stored ids."""
    measures_corpus: bool = False
    """Its verdict depends on the token counts of a whole corpus."""
    takes_training_rows: bool = False
    """It evaluates the rows of a training set, in place of any generated input."""
    is_default_for_corpus: bool = False
    """`diff --corpus` runs it unless `--only` is given."""
    has_input_free_messages: bool = False
    """Its messages never quote the input, so a report on a private corpus may show them."""


DEFAULT_REQUIREMENTS = CheckRequirements()
