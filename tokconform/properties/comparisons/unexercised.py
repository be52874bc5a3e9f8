"""Report differences in rules, added tokens and chat templates that no generated input exercises."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from tokconform.adapter_runtime.declarations.settings import get_file_entries
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.pair import Pair
from tokconform.comparison.rules import RuleDifference
from tokconform.generators import frozen_inputs
from tokconform.properties.comparisons.settings import format_value, has_pipeline_settings
from tokconform.properties.registry import assume

_UNEXERCISED_NOTE = "though no generated text shows it"
_MAX_SHOWN_RULES = 3


def report_rule_differences(pair: Pair, input: Input) -> Iterator[Finding]:
    """Report each difference in the normalizer, pre-tokenizer or model for which no text produced different ids."""
    differences = [difference for difference in pair.comparable_rule_differences if difference.stage != "decoder"]
    if differences:
        # This records the stages that differ on these texts. With a corpus, no other clause has encoded them.
        list(pair.explain_differences(pair.encode_texts(input.texts)))
    findings = [
        _create_rule_finding(pair, difference)
        for difference in differences
        if not pair.has_observed_difference(difference.stage)
    ]
    findings += [*_report_added_tokens(pair), *_report_ignored_edits(pair)]
    assume(findings)
    yield from findings


def report_decoder_difference(pair: Pair, input: Input) -> Iterator[Finding]:
    differences = [difference for difference in pair.comparable_rule_differences if difference.stage == "decoder"]
    assume(differences and "decoded" not in pair.differing_outputs)
    yield _create_rule_finding(pair, differences[0])


def _create_rule_finding(pair: Pair, difference: RuleDifference) -> Finding:
    old, new = (
        format_value(rules[:_MAX_SHOWN_RULES]) if rules else "nothing" for rules in (difference.old, difference.new)
    )
    message = f"its {difference.key} has {new} where that of {pair.old_name} has {old}, {_UNEXERCISED_NOTE}"
    return _assign_severity(pair, difference.key, Finding(Input(), message, cause=pair.get_cause(difference.stage)))


def _assign_severity(pair: Pair, key: str, finding: Finding) -> Finding:
    """Return `finding` as a failure if the tokenizer was edited, and as a warning if a library may be responsible.

    Another library or release may build the same behaviour from other components.
    """
    old, new = (_get_file_digests(side) for side in (pair.old, pair.new))
    is_edited = old is not None and new is not None and old.get(key) != new.get(key)
    if is_edited or pair.is_same_release or all(map(has_pipeline_settings, pair.settings)):
        return replace(finding, origin=f"tokenizer.json: {key}" if is_edited or old is None else "")
    return replace(finding, severity="warned", affects="any text that the two rules treat differently")


def _get_file_digests(tokenizer: TokenizerUnderTest) -> Mapping[str, Any] | None:
    return call_if_supported(lambda: get_file_entries(tokenizer.adapter, "tokenizer.json"))


def _report_added_tokens(pair: Pair) -> Iterator[Finding]:
    """Report a flag that differs without any effect on the ids, offsets or decoding of the texts around its token."""
    if not pair.has_comparable_pipelines:
        return
    for old, new in pair.changed_added_tokens[:_MAX_SHOWN_RULES]:
        texts = frozen_inputs.build_texts_with_tokens([new.content])
        outputs = call_if_supported(partial(pair.run_query, _get_offsets_and_decoding, texts))
        has_same_tokens = all(map(pair.has_same_tokens, pair.encode_texts(texts)))
        if has_same_tokens and outputs and outputs[0] == outputs[1]:
            flags = ", ".join(f"{flag}={value}" for flag, value in asdict(new).items() if value != getattr(old, flag))
            message = f"its added token {new.content} has {flags}, unlike in {pair.old_name}, {_UNEXERCISED_NOTE}"
            yield _assign_severity(pair, "added_tokens", Finding(Input(), message, cause="added-token-flags"))


def _get_offsets_and_decoding(tokenizer: TokenizerUnderTest, texts: Sequence[str]) -> list[tuple[Any, str]]:
    rows = [tokenizer.run_plain(Input(text), "offsets") for text in texts]
    return [
        (
            convert_to_plain_data(row.get("offsets")),
            tokenizer.decode_without_cleanup(row["ids"], skip_special_tokens=True),
        )
        for row in rows
    ]


def _report_ignored_edits(pair: Pair) -> Iterator[Finding]:
    """Warn of a stage that differs between the two tokenizer.json files, and that the library replaces on loading."""
    if not pair.has_comparable_pipelines:
        return
    old, new = (_get_file_digests(side) for side in (pair.old, pair.new))
    loaded_keys = {difference.key for difference in pair.rule_differences}
    for key in ("normalizer", "pre_tokenizer", "decoder"):
        if old and new and key not in loaded_keys and old.get(key) != new.get(key):
            yield Finding(
                Input(),
                f"the two tokenizer.json files differ in their {key}, though both load with an equivalent one",
                cause=f"file:{key}",
                severity="warned",
                affects="programs that read tokenizer.json directly",
                origin=f"tokenizer.json: {key}",
            )


def report_template_differences(pair: Pair, input: Input) -> Iterator[Finding]:
    """Report a template that differs though no conversation rendered differently, or that only one side has."""
    is_exercised = "rendered" in pair.differing_outputs
    differences = [change for change in pair.template_differences if not (is_exercised and change.old and change.new)]
    assume(differences, "neither has a chat template")
    for name, old, new, _ in differences:
        if old and new:
            message = (
                f"its {name} chat template has {new!r} where that of {pair.old_name} has {old!r}, though no generated "
                "conversation shows it"
            )
        else:
            message = f"only {pair.old_name if old else 'this tokenizer'} has the chat template {name!r}"
        yield Finding(input, message, cause=f"template:{name}", origin=f"chat template: {name}")
