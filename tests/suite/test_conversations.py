"""Golden cases with tools and whole messages, in both suite formats."""

import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.tool_template import TOOL_TEMPLATE, load_chat_tokenizer
from tokconform import Input, SuiteError, check, load
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.record.cases import list_candidate_cases
from tokconform.record.values import record_values
from tokconform.reports.finding_view import build_finding_view
from tokconform.runner.reproduction import add_reproduction
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.suite.digests import compute_fingerprint
from tokconform.suite.format import build_json_schema
from tokconform.suite.splice import parse_suite, rewrite_suite
from tokconform.suite.write import format_case, get_input_keys

FIXTURE = Path(__file__).parents[2] / "fixtures/byte-bpe"
NULL_CASE = "messages: [{role: user, content: null}]"
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**64), 2**64)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.text(), values, max_size=3),
    max_leaves=5,
)


def parse_case(body, header=""):
    return parse_suite("s.tok.yaml", f"{header}\ncases:\n- {body}\n").cases[0]


def build_suite_text(cases, header=""):
    tokenizer = json.dumps({"load": str(FIXTURE), "args": {"chat_template": TOOL_TEMPLATE}})
    return f"{header}\ntokenizer: {tokenizer}\nproperties: none\n{cases}\n"


def record_text(text, overwrite=False):
    suite = parse_suite("s.tok.yaml", text)
    return rewrite_suite(text, replace(suite, cases=record_values(suite, Session(Settings()), overwrite).cases))


def check_text(text, directory, **options):
    (directory / "s.tok.yaml").write_text(text, "utf-8")
    return check(directory / "s.tok.yaml", **options)


@pytest.mark.parametrize(
    ("content", "value"),
    [("null", None), ("true", True), ("4", 4), ("-1.5e3", -1500.0), ("no", "no"), ("010", "010"), ("1:30", "1:30")],
)
def test_content_is_typed_only_in_format_2(content, value):
    body = f"messages: [{{role: tool, content: {content}, count: 1}}]"
    for header, expected in (("", content), ("format: 1", content), ("format: 2", value)):
        assert repr(parse_case(body, header).input.messages) == repr(
            [{"role": "tool", "content": expected, "count": 1}]
        )
    assert parse_case(f"{{format: 2, {body}}}", "format: 1").input.messages[0]["content"] == value


def test_unstated_format_is_inferred_for_each_case():
    parts = "conversations: [[{role: user, content: [{type: image}]}, {role: assistant, content: null}]]"
    suite = parse_suite("", f"cases:\n- {{tools: [{{a: off}}], {NULL_CASE}}}\n- {parts}\n- {NULL_CASE}")
    with_tools, with_parts, stored = (case.input for case in suite.cases)
    assert with_tools == Input(messages=[{"role": "user", "content": None}], options={"tools": [{"a": "off"}]})
    assert [message["content"] for message in with_parts.conversations[0]] == [[{"type": "image"}], None]
    assert stored.messages[0]["content"] == "null"


@pytest.mark.parametrize(
    ("version", "body", "message"),
    [
        (1, f"{{tools: [], {NULL_CASE}}}", "3:11: .*Write 'format: 2'"),
        (1, "messages: [{role: user, content: [{type: image}]}]", "3:36: .*Write 'format: 2'"),
        (2, "messages: [{role: user, content: None}]", "3:36: 'None' is not JSON. Write null"),
        (2, "messages: [{role: user, content: 4.}]", "Write 4.0, or put text in double quotes"),
        (2, "messages: [{role: user, content: [INST]}]", r"A bare \[CLS\] is a list"),
        (2, "messages: [{role: user, content: }]", "has no value"),
        (2, "messages: [{role: user, tool_call: []}]", "Did you mean 'tool_calls'"),
        (2, "{text: a, tools: []}", "'tools' requires 'messages'"),
        (2, "{text: a, expect: {trained: []}}", "'trained' requires 'messages'"),
        (2, f"{{tools: [], options: {{tools: []}}, {NULL_CASE}}}", "also under 'options'"),
    ],
)
def test_invalid_conversation_is_reported(version, body, message):
    with pytest.raises(SuiteError, match=message):
        parse_case(body, f"format: {version}")


@given(JSON_VALUES, st.sampled_from(["", "format: 1", "format: 2"]), st.booleans())
@settings(max_examples=40)
@example("None", "format: 2", False)
@example(None, "format: 1", False)
@example([{"type": "text", "text": "long " * 30}], "", True)
def test_pasted_case_round_trips_in_any_format(value, header, has_tools):
    options = {"tools": [{"default": value}]} if has_tools else {}
    input = Input(
        messages=[{"role": "assistant", "content": value, "tool_calls": [{"arguments": value}]}], options=options
    )
    [case] = parse_suite("", f"{header}\ncases:\n{format_case(get_input_keys(input))}").cases
    assert repr(case.input) == repr(input)


def test_finding_with_tools_has_a_case_to_paste():
    tokenizer = TokenizerUnderTest(load(load_chat_tokenizer()))
    inputs = {case.name: case.input for case in list_candidate_cases(tokenizer)}
    for name in ("chat with tool-result", "chat with null-content"):
        finding = add_reproduction(Finding(inputs[name], "wrong"), "chat-prefix", tokenizer, None)
        assert parse_suite("", f"format: 1\ncases:\n{finding.case}").cases[0].input == inputs[name]


def test_null_without_a_format_keeps_its_meaning_or_names_the_line_to_add(tmp_path):
    recorded = record_text(build_suite_text(f"cases:\n- {NULL_CASE}", "format: 1"))
    assert "null<|im_end|>" in recorded
    stored = recorded.removeprefix("format: 1")
    assert check_text(stored, tmp_path, strict=True).ok
    assert record_text(stored, overwrite=True) == stored

    edited = stored.replace("null<|im_end|>", "<|im_end|>")
    assert "add the line 'format: 2'" in check_text(edited, tmp_path).results[0].findings[0].message
    for text in (edited, build_suite_text(f"cases:\n- {NULL_CASE}")):
        with pytest.raises(SuiteError, match=r"s.tok.yaml:5:3: .*add the line 'format: 2'"):
            record_text(text, overwrite=True)
    holds_only = build_suite_text(f"cases:\n- {{{NULL_CASE}, expect: {{holds: chat-ids-match-text}}}}")
    assert [finding.cause for finding in check_text(holds_only, tmp_path).results[0].findings] == ["ambiguous-null"]
    assert "null<|im_end|>" not in record_text(build_suite_text(f"cases:\n- {NULL_CASE}", "format: 2"))


@pytest.fixture(scope="module")
def recorded_text():
    """A format 1 suite with only the generated conversations, each of which must state its own format."""
    text = build_suite_text("", "format: 1")
    suite = parse_suite("s.tok.yaml", text)
    cases = list_candidate_cases(Session(Settings()).get_tokenizer(suite))
    return record_text(
        rewrite_suite(text, replace(suite, cases=[replace(case, expect=()) for case in cases if case.input.is_chat]))
    )


def test_recorded_conversations_are_readable_and_pass(recorded_text, tmp_path):
    assert (
        '      trained:\n        - "Expect some showers.<|im_end|>"\n        - "Lima stays dry.<|im_end|>"\n'
        in recorded_text
    )
    report = check_text(recorded_text, tmp_path)
    assert report.ok
    names = {"tools", "parallel-calls", "null-content", "reasoning", "enable_thinking=false, as a prompt", "parts"}
    assert {f"chat with {name}" for name in names} < {result.id for result in report.results}
    jsonschema.validate(yaml.safe_load(recorded_text), build_json_schema())


def test_unused_features_are_not_recorded():
    tokenizer = load_chat_tokenizer("{% for m in messages %}{{ m.content }}{% endfor %}")
    cases = [case for case in list_candidate_cases(TokenizerUnderTest(load(tokenizer))) if case.input.is_chat]
    assert [[expectation.key for expectation in case.expect] for case in cases] == [["rendered", "ids"]] * len(cases)
    assert all(
        isinstance(message["content"], str) and len(message) == 2 for case in cases for message in case.input.messages
    )
    assert not any("tools" in case.input.options for case in cases)


@pytest.mark.parametrize(
    ("old", "new", "failing_case", "cause"),
    [
        ("{{ tools | tojson }}", "{{ tools }}", "tools", "rendered"),
        ("call.function | tojson", "call.function.name", "tool-call", "rendered"),
        ("</think>", "</think> ", "reasoning", "rendered"),
        ("<|im_end|>{% endgeneration %}", "{% endgeneration %}<|im_end|>", "multi-turn", "trained"),
    ],
)
def test_changed_template_fails_its_case_and_the_fingerprint(recorded_text, tmp_path, old, new, failing_case, cause):
    tokenizers = [load_chat_tokenizer(template) for template in (TOOL_TEMPLATE, TOOL_TEMPLATE.replace(old, new))]
    result = check_text(recorded_text, tmp_path, tokenizer=tokenizers[1])[f"chat with {failing_case}"]
    assert result.findings[0].cause == cause
    assert {"expected", "actual"} <= dict(build_finding_view(result.findings[0], result).fields).keys()
    recorded, changed = (
        compute_fingerprint(TokenizerUnderTest(load(tokenizer)), ["chat", "chat-calls"]).parts
        for tokenizer in tokenizers
    )
    assert recorded["chat"] == changed["chat"]  # this part has only plain conversations
    assert recorded["chat-calls"] != changed["chat-calls"]


def test_trained_text_is_rewritten_in_place():
    conversation = "[{role: user, content: a}, {role: assistant, content: b}]"
    text = build_suite_text(f"""cases:
- messages: {conversation}  # a comment
  tools: [{{name: f}}]
  options: {{return_tensors: np}}
  expect:
    trained:
      - "b"
- conversations: [{conversation}]
  expect: {{trained: }}""")
    expected = text.replace('"b"', '"b<|im_end|>"').replace("trained: }", 'trained: [["b<|im_end|>"]]}')
    assert record_text(text, overwrite=True) == expected
