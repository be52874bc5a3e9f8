"""`diff` compares settings, stop tokens, and the rules of pipelines and templates that no ordinary text exercises."""

import json
import re
import shutil
import sys

import pytest

from tests.comparison.quick_diffs import PortAdapter, get_causes, run_quick_diff
from tests.json_files import edit_json
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.generators.regex_examples import generate_matches

TRUNCATION = {"max_length": 512, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
PADDING = {"strategy": "BatchLongest", "direction": "Right", "pad_id": 657, "pad_type_id": 0, "pad_token": "<|pad|>"}
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"


def create_replace_rule(regex):
    return {"type": "Replace", "pattern": {"Regex": regex}, "content": "x"}


@pytest.fixture
def directories(tmp_path, fixtures):
    return [shutil.copytree(fixtures / "byte-bpe", tmp_path / name) for name in ("old", "new")]


@pytest.fixture
def files(directories):
    return [directory / "tokenizer.json" for directory in directories]


def update_json(path, **values):
    edit_json(path, lambda document: document.update(values))


@pytest.mark.parametrize(
    ("name", "value", "check", "cause"),
    [
        ("truncation_side", "left", "same-framing", "setting:truncation_side"),
        ("padding_side", "left", "same-framing", "setting:padding_side"),
        ("model_max_length", 512, "same-framing", "setting:model_max_length"),
        ("model_input_names", ["input_ids"], "same-framing", "setting:model_input_names"),
        ("clean_up_tokenization_spaces", True, "same-decoding", "decoded:clean-up"),
    ],
)
def test_changed_setting_fails_unless_library_lacks_it(directories, files, name, value, check, cause):
    update_json(directories[1] / "tokenizer_config.json", **{name: value})
    report = run_quick_diff(*directories, only=check)
    assert (report.exit_status, get_causes(report)) == (1, {check: [cause]})
    if check == "same-framing":
        assert report[check].findings[0].origin == f"tokenizer_config.json: {name}"
        assert run_quick_diff(files[0], directories[1], only=check).ok


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("truncation", TRUNCATION, {**TRUNCATION, "direction": "Left"}, "setting:truncation_side"),
        ("truncation", TRUNCATION, {**TRUNCATION, "stride": 3}, "setting:truncation.stride"),
        ("truncation", TRUNCATION, {**TRUNCATION, "max_length": 513}, "default-truncation"),
        ("padding", None, PADDING, "default-padding"),
        ("padding", PADDING, {**PADDING, "direction": "Left"}, "setting:padding_side"),
    ],
)
def test_changed_truncation_or_padding_of_a_file_fails(files, name, old, new, cause):
    for path, value in zip(files, (old, new), strict=True):
        update_json(path, **{name: value})
    assert get_causes(run_quick_diff(*files, only="same-framing")) == {"same-framing": [cause]}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"eos_token_id": [656, 659]}, {"eos_token_id": 656}, ["stop-tokens"]),
        ({"eos_token_id": [656, 659]}, None, ["stop-tokens"]),
        ({}, {"stop_strings": ["\n"]}, ["stop-tokens"]),
        ({"pad_token_id": 657}, {"pad_token_id": 656}, ["generation:pad_token_id"]),
        ({"eos_token_id": [656, 659]}, {"eos_token_id": [659, 656], "temperature": 2}, []),
        ({"eos_token_id": [656], "pad_token_id": 656}, None, []),
    ],
)
def test_generation_config_is_compared(directories, old, new, expected):
    for directory, config in zip(directories, (old, new), strict=True):
        if config is not None:
            (directory / "generation_config.json").write_text(json.dumps(config))
    report = run_quick_diff(*directories, only="same-special-ids")
    assert ([finding.cause for finding in report["same-special-ids"].findings], report.ok) == (expected, not expected)


def test_tokenizer_only_directory_warns(directories):
    (directories[0] / "config.json").write_text('{"model_type": "gpt2", "eos_token_id": [656, 659]}')
    (finding,) = run_quick_diff(*directories, only="same-special-ids")["same-special-ids"].findings
    assert (finding.severity, "659 <|im_end|>" in finding.message) == ("warned", True)


def test_declarations_are_compared_across_environments(directories):
    template = TEMPLATE + "{% if messages[0].role == 'developer' %}!{% endif %}"
    update_json(directories[0] / "tokenizer_config.json", truncation_side="left", chat_template=template)
    update_json(directories[1] / "tokenizer_config.json", chat_template=TEMPLATE)
    (directories[0] / "generation_config.json").write_text('{"eos_token_id": 659}')
    report = run_quick_diff(
        *directories, old_python=sys.executable, only=["same-framing", "same-special-ids", "same-chat"]
    )
    assert [result.status for result in report.results] == ["failed"] * 3


@pytest.mark.parametrize(
    ("regex", "expected"),
    [
        (r"colou?r", {"colour", "color"}),
        (r"(?i:foo|ba[rz])\d{2,3}", {"foo11", "baz11", "foo111", "foo1111"}),
        (r"(?<=\$)\p{N}+(?!%)", {"$1", "1", "$1%"}),
        (r"[\p{Lu}\x{e9}]\p{Han}(?<name>q)\z", {"A中q", "é中q"}),
    ],
)
def test_examples_cover_each_branch_and_bound(regex, expected):
    assert expected <= set(generate_matches({"Regex": regex}))


@pytest.mark.parametrize(
    ("stage", "rule", "check", "regex"),
    [
        ("normalizer", {"type": "Replace", "pattern": {"String": "grey"}, "content": "gray"}, "same-ids", "grey"),
        ("normalizer", create_replace_rule(r"\b[A-F]{3}-\p{N}{4}\b"), "same-ids", r"[A-F]{3}-\d{4}"),
        (
            "pre_tokenizer",
            {"type": "Split", "pattern": {"Regex": "qq(?=the)t"}, "behavior": "Isolated", "invert": False},
            "same-ids",
            "qqthe",
        ),
        ("decoder", create_replace_rule("(?:kg|lb)/zq"), "same-decoding", "(kg|lb)/zq"),
    ],
)
def test_text_is_generated_from_a_new_rule(files, stage, rule, check, regex):
    def add_rule(document):
        rules = [document[stage], rule] if stage == "decoder" else [rule, document[stage]]
        key = stage.replace("_", "") + "s"
        document[stage] = {"type": "Sequence", key: [component for component in rules if component]}

    edit_json(files[1], add_rule)
    (finding,) = run_quick_diff(*files, only=check)[check].findings
    assert re.search(regex, finding.input.text)


@pytest.mark.parametrize(("stage", "check"), [("normalizer", "same-ids"), ("decoder", "same-decoding")])
def test_unexercised_rule_fails(files, stage, check):
    def add_rule(document):
        rules = [document[stage], create_replace_rule(r"(qz[xw]j)-\1-\1")]
        document[stage] = {"type": "Sequence", f"{stage}s": [rule for rule in rules if rule]}

    edit_json(files[1], add_rule)
    (finding,) = run_quick_diff(*files, only=check)[check].findings
    assert (finding.severity, finding.origin) == ("failed", f"tokenizer.json: {stage}")
    assert "qz[xw]j" in finding.message


def test_last_merge_and_word_limit_are_exercised(files, tmp_path, fixtures):
    edit_json(files[1], lambda document: document["model"]["merges"].pop())
    assert run_quick_diff(*files, only="same-ids")["same-ids"].findings[0].input.text
    for path, limit in zip(files, (700, 701), strict=True):
        shutil.copy(fixtures / "wordpiece/tokenizer.json", path)
        edit_json(path, lambda document, limit=limit: document["model"].update(max_input_chars_per_word=limit))
    assert len(run_quick_diff(*files, only="same-ids")["same-ids"].findings[0].input.text) == 701


def test_flag_of_any_added_token_is_exercised(files):
    edit_json(files[1], lambda document: document["added_tokens"][-2].update(single_word=True))
    findings = run_quick_diff(*files, only="same-ids")["same-ids"].findings
    assert findings and all("<|im_start|>" in finding.input.text for finding in findings)


def test_equivalent_rules_pass(files):
    update_json(files[0], normalizer={"type": "NFC"})
    update_json(files[1], normalizer={"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "NFC"}]})
    edit_json(files[1], lambda document: document["decoder"].update(add_prefix_space=False, trim_offsets=False))
    edit_json(files[1], lambda document: document["model"].update(continuing_subword_prefix=None, fuse_unk=True))
    edit_json(files[1], lambda document: document["added_tokens"].reverse())
    assert get_causes(run_quick_diff(*files, only=["same-ids", "same-decoding"])) == {}


def test_rule_ignored_by_library_warns(directories, files):
    update_json(files[1], normalizer=create_replace_rule("grey"))
    (finding,) = run_quick_diff(*directories, only="same-ids")["same-ids"].findings
    assert (finding.severity, finding.cause) == ("warned", "file:normalizer")


def diff_templates(fixtures, old, new):
    arguments = {"old_args": {"chat_template": old}, "new_args": {"chat_template": new}}
    return run_quick_diff(fixtures / "byte-bpe", None, only="same-chat", **arguments)["same-chat"]


@pytest.mark.parametrize(
    "condition",
    [
        "'</think>' in messages[-1].content",
        "messages[-1].role == 'developer'",
        "messages[-1].reasoning is defined",
        "enable_thinking is false",
        "effort == 'high'",
        "tools",
        "messages[-1].tool_calls",
        "messages | length > 40",
    ],
)
def test_conversation_is_generated_from_a_changed_branch(fixtures, condition):
    old, new = (f"{TEMPLATE}{{% if {condition} %}}{text}{{% endif %}}" for text in ("old", "new"))
    findings = diff_templates(fixtures, old, new).findings
    assert {finding.severity for finding in findings} == {"failed"}
    assert all(finding.expected.endswith("old") and finding.actual.endswith("new") for finding in findings)


def test_unexercised_template_difference_fails(fixtures):
    branch = "{% if first == 3 and second == 5 %}rare{% endif %}"
    (finding,) = diff_templates(fixtures, TEMPLATE, TEMPLATE + branch).findings
    assert (finding.severity, finding.cause) == ("failed", "template:default")
    (finding,) = diff_templates(fixtures, {"default": TEMPLATE, "rag": TEMPLATE}, TEMPLATE).findings
    assert finding.cause == "template:rag"


def test_comment_and_formatting_of_a_template_pass(fixtures):
    reformatted = "{#- Turns -#}\r\n{%- for m in messages %}\r\n{{m.role}}:{# gap #} {{ m.content }}\r\n{% endfor %}\n"
    assert diff_templates(fixtures, TEMPLATE, reformatted).status == "passed"


@pytest.mark.parametrize(("error", "is_on_both_sides"), [(Unsupported, False), (ValueError, True)])
def test_diff_with_too_few_samples_is_not_evaluated(files, error, is_on_both_sides):
    def reject_unless_single_ascii(text):
        if len(text) > 1 or not text.isascii():
            raise error("too long")
        return text

    old = PortAdapter(files[0], reject_unless_single_ascii) if is_on_both_sides else files[0]
    result = run_quick_diff(old, PortAdapter(files[0], reject_unless_single_ascii), only="same-ids")["same-ids"]
    assert (result.status, "sample texts" in result.reason) == ("error", True)
