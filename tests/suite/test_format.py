"""Parsing suites: every YAML pitfall yields the correct value, or an error that names it."""

import contextlib
import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from tokconform import SuiteError
from tokconform.suite.format import build_json_schema, parse_document, read_suite
from tokconform.suite.nodes import Document
from tokconform.suite.write import format_case

ROOT = Path(__file__).parents[2]
SUITE_HEADER = "tokenizer: t.json\ncases:\n"


def parse_suite(text):
    return parse_document(Document("s.tok.yaml", text))


def parse_case(body):
    return parse_suite(f"{SUITE_HEADER}  - {body}\n").cases[0]


@pytest.mark.parametrize("text", ["a", "ids: [1, 2]"])
def test_id_list_is_read_both_as_a_value_and_inside_a_text(text):
    case = parse_case(f'{{text: "{text}", expect: {{ids: [3, 4], attention_mask: [1], type_ids: [0, 1]}}}}')
    assert (case.input.text, [expectation.value for expectation in case.expect]) == (text, [[3, 4], [1], [0, 1]])


def test_tokens_are_not_implicitly_typed():
    tokens = ["no", "on", "null", "010", "1:30", "=", "<<", "~", "1e3", "true", "2024-01-01", "0x1F"]
    assert parse_case(f"tokens: [{', '.join(tokens)}]").input.tokens == tokens
    assert parse_case("text: 010").input.text == "010"


def test_options_are_typed():
    options = parse_case(
        "{text: a, options: {add_special_tokens: No, padding: Max_Length, n: 3, x: 0.5, y: null, z: b}}"
    ).input.options
    assert options == {"add_special_tokens": False, "padding": "max_length", "n": 3, "x": 0.5, "y": None, "z": "b"}


def test_spans_and_tagged_lists_are_tuples():
    options = parse_case("{batch: [a, b], options: {entity_spans: [[], [[0, 1]]], other: !tuple [1]}}").input.options
    assert options == {"entity_spans": [[], [(0, 1)]], "other": (1,)}


@pytest.mark.parametrize(
    ("body", "location", "message"),
    [
        ("text: a\n    expect:\n      token: [a]", "5:7", "unknown key 'token' under 'expect'. Did you mean 'tokens'?"),
        ("text: a\n    text: b", "4:5", "'text' is repeated: it is also on line 3"),
        ("text: a\n    Text: b", "4:5", "repeated"),
        ("{text: a, options: {paddding: true}}", "3:25", "Did you mean 'padding'?"),
        ("tokens:\n      - ##ing", "4:9", "reads '##ing' as a comment"),
        ("tokens: [walk, ##ing]", "3:20", "reads '##ing' as a comment"),
        ("tokens: [walk, ##ing,\n      ed]", "3:20", "reads '##ing' as a comment"),
        ("text: see #tag", "3:15", "reads '#tag' as a comment"),
        ("text: a\n    expect:\n      decoded: ##ing", "5:16", "as a comment"),
        ("tokens: [[CLS], a]", "3:14", "A bare [CLS] is a list"),
        ("text: [CLS]", "3:11", "A bare [CLS] is a list"),
        ("{text: a, tokenizer_args: {unk_token: [UNK]}}", "3:43", "A bare [CLS] is a list"),
        ("tokens: [a, !b , c]", "3:17", "double quotes"),
        ('text: "a\x85b"', "3:13", "raw U+0085"),
        ('text: "a\u2028b"', "3:13", "raw U+2028"),
        ('text: "\\ud83d\\ude00"', "3:12", "Write it as \\U0001F600"),
        ('text: "\\ud83d"', "3:12", "lone surrogate"),
        ("text:", "3:10", "has no value"),
        ("ids: [010]", "3:11", "no leading zero"),
        ("{text: a, options: {flag: no}}", "3:31", "'no' is ambiguous"),
        ("{text: a, options: {<<: {}}}", "3:25", "no merge key"),
        ("{text: a, ids: [1]}", "3:5", "this case has text and ids"),
        ("{name: a}", "3:5", "this case has none"),
        ("{ids: [1], pair: b}", "3:5", "'pair' requires 'text'"),
        ("{text: a, when: new transformers}", "3:21", "not a requirement"),
        ("{text: a, when: tokenizer>=1}", "3:21", "Did you mean 'tokenizers'?"),
        ("{text: a, expect: {raises: ValueError, ids: [1]}}", "3:23", "nothing else"),
        ("{text: a, expect: {offsets: [[1]]}}", "3:34", "needs 2 values"),
        ("{name: n, text: a}\n  - {name: n, text: b}", "4:5", "also on line 3"),
        ("text: *nowhere", "3:11", "undefined or recursive"),
        ("text: a\n\texpect: {}", "4:1", "not tabs"),
        ("text: a\n---\ncases: []", "4:1", "one YAML document"),
    ],
)
def test_error_names_location_and_cause(body, location, message):
    with pytest.raises(SuiteError) as raised:
        parse_case(body)
    assert str(raised.value).startswith(f"s.tok.yaml:{location}: ")
    assert message in str(raised.value)


def test_no_break_space_after_first_key_is_reported():
    with pytest.raises(SuiteError, match="A no-break space"):
        parse_suite("format:\xa02\ntokenizer: t.json\n")


def test_comments_are_ignored():
    body = 'tokens: [a,  # the first, see #12\n      "##b",\n      # the last\n      c]  # done'
    assert parse_case(body).input.tokens == ["a", "##b", "c"]


def test_newer_format_is_reported_before_unknown_keys():
    with pytest.raises(SuiteError, match="reads format 1 to 2, and the suite is in format 3"):
        parse_suite("novelty: 1\nformat: 3\n")


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace("\n", "  \n") + "\n\n",
        lambda text: text.replace("text:", "Text:").replace("cases", "CASES"),
    ],
)
def test_editor_variations_parse_identically(transform, tmp_path):
    text = SUITE_HEADER + "  - text: |\n      é\n    expect: {ids: [1]}\n  - text: b\n"
    path = tmp_path / "s.tok.yaml"
    path.write_bytes(text.encode())
    expected = read_suite(path)
    path.write_bytes(transform(text).replace("|  ", "|").replace("é  ", "é").encode())
    assert read_suite(path) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_non_utf8_encoding_is_reported(encoding, tmp_path):
    (tmp_path / "s.tok.yaml").write_text(SUITE_HEADER + "  - text: é\n", encoding)
    with pytest.raises(SuiteError, match=r"s.tok.yaml:\d:\d+: the file is not UTF-8"):
        read_suite(tmp_path / "s.tok.yaml")


def test_unnamed_case_ids_are_independent_of_position():
    names = [case.name for case in parse_suite(SUITE_HEADER + "  - text: a\n  - ids: [1]\n  - text: a\n").cases]
    assert names == ['"a"', "[1]", '"a" (2)']


def test_alias_expansion_and_depth_are_limited():
    levels = "".join(f"k{level}: &k{level} [{', '.join([f'*k{level - 1}'] * 10)}]\n" for level in range(1, 12))
    with pytest.raises(SuiteError, match="aliases may expand to 2,000,000 values"):
        parse_suite("k0: &k0 a\n" + levels)
    with pytest.raises(SuiteError, match="nested more than 40 deep"):
        parse_suite("k0: &k0 a\n" + "".join(f"k{level}: &k{level} [*k{level - 1}]\n" for level in range(1, 60)))


@given(st.text())
@example("no")
@example("a #b")
def test_written_text_round_trips(text):
    case_text = format_case({"text": text, "expect": {"tokens": [text]}})
    case = parse_suite(f"tokenizer: t.json\ncases:\n{case_text}").cases[0]
    assert (case.input.text, case.expect[0].value) == (text, [text])
    assert yaml.safe_load(case_text)[0]["text"] == text


SAMPLES = [path.read_text("utf-8") for path in sorted((ROOT / "tests/acceptance").glob("*.yaml"))]
EDITS = st.lists(
    st.tuples(st.integers(0, 2500), st.integers(0, 12), st.text("[]{}:,-#&*!|>'\"\\? \n\r\t%@0a~<", max_size=3)),
    min_size=1,
    max_size=4,
)


@pytest.mark.parametrize("sample_index", range(len(SAMPLES)))
@given(edits=EDITS)
def test_corrupted_suite_raises_only_suite_error(sample_index, edits):
    text = SAMPLES[sample_index]
    for start, length, inserted in edits:
        start %= len(text) or 1
        text = text[:start] + inserted + text[start + length :]
    with contextlib.suppress(SuiteError):
        assert all(case.name for case in parse_suite(text).cases)


def test_published_schema_is_current_and_accepts_every_suite():
    assert json.loads((ROOT / "suite.schema.json").read_text()) == build_json_schema()
    validator = jsonschema.Draft202012Validator(build_json_schema())
    validator.check_schema(build_json_schema())
    for path in [
        *ROOT.glob("tests/acceptance/*.yaml"),
        *ROOT.glob("examples/*/*.yaml"),
        *ROOT.glob("suites/p*/*.yaml"),
    ]:
        validator.validate(yaml.safe_load(path.read_text("utf-8").replace("!tuple", "")))
    assert not validator.is_valid({"cases": [{"text": "a", "expect": {"token": []}}]})


@pytest.mark.parametrize(("row", "message"), [("[1, 02]", "4:6: .*no leading zero"), ("[1 2]", "'1 2'")])
def test_malformed_integer_list_is_reported(row, message):
    with pytest.raises(SuiteError, match=message):
        parse_suite(f"tokenizer: t\ncases:\n- {{text: a, expect: {{ids:\n {row}}}}}")


def test_integer_list_may_be_tokens():
    [case] = parse_suite(SUITE_HEADER + "  - {tokens: [1, 20], expect: {ids: [3, 4, ]}}").cases
    assert (case.input.tokens, case.expect[0].value) == (["1", "20"], [3, 4])
