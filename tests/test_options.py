"""Each option and key takes effect, or is rejected."""

import json

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tests.lowercasing_tokenizer import LowercasingTokenizer
from tokconform import Finding, Input, SuiteError, TokconformError, check, diff, load
from tokconform.cli import parse_arguments
from tokconform.runner.reproduction import add_reproduction
from tokconform.source import Source

BYTE_TOKENIZER_SPEC = "py:tests.byte_tokenizer:ByteTokenizer"
CASES_LINE = "cases: [{name: 'a [CLS]', text: a, expect: {ids: [64]}}]\n"
LOWERCASING_SOURCE = """\
class Tokenizer:
    def encode(self, text): return list(text.lower().encode())
    def decode(self, ids): return bytes(ids).decode(errors="replace")

def normalize_text(text): return text.lower()
"""


@pytest.fixture
def bpe_path(fixtures):
    return fixtures / "byte-bpe/tokenizer.json"


@pytest.fixture
def suite_factory(tmp_path, bpe_path):
    def write_suite(content, name="s", tokenizer=bpe_path):
        (path := tmp_path / f"{name}.tok.yaml").write_text(f"tokenizer: {tokenizer}\n{content}")
        return path

    return write_suite


def get_statuses(report):
    return {result.id: result.status for result in report.results}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((["check", "x", f"--{name}=1", f"--{name}=2"], "repeated") for name in ("seed", "json", "jobs", "column")),
        (["check", "x", "--effort=standard", "--effort=quick"], "repeated"),
        (["record", "x", "-t", "a", "-t", "b"], "repeated"),
        (["serve", "x", "--arg=token=hf_a", "--arg=token=hf_b"], "'token' is repeated"),
        (["diff", "x", "--old-arg=a=1", "--old-arg=a=2"], "'a' is repeated"),
        *((["check", "x", option, " "], "blank") for option in ("--only", "-t", "--python", "--known-failures")),
        (["diff", "x", ""], "blank"),
        (["diff", "x", "--old-rev="], "blank"),
        (["check", ""], "blank"),
        (["check", "x", "--for=0s"], "not a duration"),
    ],
)
def test_repeated_or_blank_option_is_rejected(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse_arguments(arguments)
    assert message in (error := capsys.readouterr().err) and "hf_" not in error


def test_repeated_tokenizer_and_known_failures_options_apply(cli, suite_factory, bpe_path, fixtures):
    suite, wordpiece_path = suite_factory(f"properties: none\n{CASES_LINE}"), fixtures / "wordpiece/tokenizer.json"
    report = check(suite, tokenizer=[wordpiece_path, load(bpe_path)])
    assert [result.status for result in report.results] == ["failed", "passed"]
    results = cli("check", suite, "-t", wordpiece_path, "-t", bpe_path).report["results"]
    assert [result["status"] for result in results] == ["failed", "passed"]
    known_failures_path = suite_factory("known_failures: [{check: 'a [CLS]', reason: why}]", "known")
    run = cli("check", suite, "-t", wordpiece_path, "--known-failures", known_failures_path, "--known-failures", suite)
    assert run.status == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda suite: check(suite, tokenizer=""), "blank"),
        (lambda suite: check(suite, only=""), "only takes names"),
        (lambda suite: check(suite, seed="1"), "the seed is an integer"),
        (lambda suite: check(suite, normalizer=""), "no normalizer is named"),
        (lambda suite: check(suite, tokenizer=ByteTokenizer(), args={"a": 1}), "takes no loader arguments"),
        (lambda suite: check(ByteTokenizer(), tokenizer=suite), "must be a suite"),
        (lambda suite: check(BYTE_TOKENIZER_SPEC, tokenizer=ByteTokenizer()), "is not a suite"),
        (lambda suite: check("builtin:models", tokenizer=["a", "b"]), "for one port"),
        (lambda suite: diff(ByteTokenizer(), ByteTokenizer(), args={"a": 1}), "reaches neither side"),
        *(
            (lambda suite, name=name: check(suite, **{name: "chats-*"}), f"--{name}: no check matches")
            for name in ("only", "skip", "require")
        ),
        (lambda suite: check(suite, only="chat-*"), "`properties` excludes"),
        (lambda suite: check(suite, only="a*", skip="a [CLS]"), "--skip excludes"),
    ],
)
def test_api_rejects_argument_without_effect(suite_factory, call, message):
    with pytest.raises(TokconformError, match=message):
        call(suite_factory(f"properties: none\n{CASES_LINE}"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *(
            (f"cases: [{{text: a, expect: {{ids: [64], {key}}}}}]", "is empty")
            for key in ("holds: ", "holds: []", "slices: ", "fields: {}", "shapes: ")
        ),
        ("cases: [{ids: [1], options: {padding: true}}]", "encodes nothing"),
        ("cases: [{text: a, decode_options: {skip_special_tokens: true}, expect: {ids: [1]}}]", "no effect"),
        ("cases: [{ids: [1], expect: {ids: [1]}}]", "must expect something else"),
        ("reference: {load: 'py:a:b', class: BertTokenizer}", "no effect on a py: spec"),
        ("cases: [{text: a, when: python3}]", "Did you mean 'python'"),
        ("cases: [{text: a, when: 'transformers[torch]'}]", "extras"),
        ("cases: [{text: a, disputed: ''}]", "blank"),
        ("reference: ''", "blank"),
        ("reference: {load: a.json, normalizer: NFX}", "no normalizer is named"),
        ("reference: {load: a.json, normalizer: NFC}", "no effect on a reference"),
        ("known_failures: [{check: padding, reason: why, cause: ''}]", "blank"),
        ("require: chats-*", "no check matches"),
    ],
)
def test_key_without_effect_is_rejected_at_its_line(suite_factory, content, message):
    with pytest.raises(SuiteError, match=rf"s.tok.yaml:2:\d+: .*{message}"):
        check(suite_factory(content))


def test_suite_without_checks_does_not_pass_beside_another(suite_factory):
    with pytest.raises(SuiteError, match="no cases and no properties"):
        check(suite_factory(f"properties: none\n{CASES_LINE}"), suite_factory("properties: none", "empty"))


def test_import_is_loaded_although_no_property_runs(suite_factory):
    with pytest.raises(TokconformError, match="cannot import nowhere"):
        check(suite_factory(f"imports: nowhere.py\nproperties: none\n{CASES_LINE}"))


def test_globs_select_and_skip(bpe_path, suite_factory):
    report = check(bpe_path, only=["vocabulary-*", "ids-in-range"], skip="*-size", effort="quick")
    assert get_statuses(report) == {"ids-in-range": "passed", "vocabulary-bijective": "passed"}
    assert get_statuses(check(suite_factory(CASES_LINE), only="a [CLS]")) == {"a [CLS]": "passed"}
    assert list(get_statuses(diff(bpe_path, bpe_path, only="same-[vs]*", skip="same-s*"))) == ["same-vocabulary"]


def test_skip_matches_property_that_only_a_worker_imports(cli, tmp_path, suite_factory):
    (tmp_path / "rules.py").write_text("import tokconform\ntokconform.register_property('custom')(lambda *_: 1 / 0)")
    run = cli("check", suite_factory(f"imports: rules.py\nproperties: [custom]\n{CASES_LINE}"), "--skip", "cus*")
    assert (run.status, list(run.results)) == (0, ["a [CLS]"])


@pytest.mark.parametrize(
    ("content", "options", "reason"),
    [
        (
            "",
            {"only": ["a*", "chat-prefix"], "require": "chat-pre*"},
            "was not evaluated: the tokenizer has no chat template",
        ),
        ("require: chat-prefix", {"only": "a [CLS]"}, "--only excludes it"),
        ("properties: none", {"require": "chat-prefix"}, "'properties' excludes it"),
        ("properties: [chat-prefix]", {"require": "chat-prefix", "skip": "chat-*"}, "--skip excludes it"),
    ],
)
def test_required_check_without_result_is_not_evaluated(suite_factory, content, options, reason):
    report = check(suite_factory(CASES_LINE + content), effort="quick", **options)
    assert (report.exit_status, report["a [CLS]"].status, reason in report["chat-prefix"].reason) == (2, "passed", True)


def test_another_suite_may_run_required_check(suite_factory):
    suites = suite_factory(f"properties: none\n{CASES_LINE}"), suite_factory("properties: [ids-in-range]", "other")
    assert check(*suites, require="ids-in-range", effort="quick").ok


def test_require_applies_with_corpus(bpe_path, tmp_path):
    (corpus := tmp_path / "texts.txt").write_text("some words\n")
    ids = ["round-trip", "chat-prefix"]
    report = check(bpe_path, corpus=corpus, only=ids, require=ids, effort="quick")
    assert get_statuses(report) == {"round-trip": "passed", "chat-prefix": "error"}


def test_require_applies_in_workers_and_record(cli, suite_factory):
    cases = [{"name": f"c{index}", "text": "a", "expect": {"ids": [64]}} for index in range(1001)]
    suite = suite_factory(f"properties: [ids-in-range]\nrequire: [ids-*, c1000]\ncases: {json.dumps(cases)}")
    assert cli("record", suite, "--effort=quick").status == 0
    run = cli("check", suite, "--effort=quick", "--skip=c1000")
    assert [id for id, result in run.results.items() if result["status"] != "passed"] == ["c1000"]
    assert (run.status, len(run.results)) == (2, 1002)


def test_normalizer_argument_applies():
    adapter, options = load(LowercasingTokenizer()), {"only": "round-trip", "effort": "quick"}
    statuses = [check(adapter, normalizer=value, **options).exit_status for value in (None, "none", None, str.lower)]
    assert statuses == [0, 1, 0, 0]


def test_normalizer_option_is_recorded_and_overrides_suite(cli, tmp_path):
    (tmp_path / "custom.py").write_text(LOWERCASING_SOURCE)
    options = "tests/s.tok.yaml", "--only=round-trip", "--effort=quick"
    assert cli("record", *options, "-t", "py:custom.py:Tokenizer", "--normalizer=none").status == 1
    assert cli("check", *options).status == 1
    assert cli("check", *options, "--normalizer=py:custom.py:normalize_text").status == 0


def test_credential_is_omitted_from_labels_and_programs(bpe_path, tmp_path):
    source = Source("org/model", {"token": "secret", "do_lower_case": False}, normalizer="NFC")
    program = add_reproduction(Finding(Input(steps=[Input("a")])), "stateless", load(bpe_path), source).python
    assert "load('org/model', do_lower_case=False)\ntok.declare_normalizer('NFC')" in program
    (tmp_path / "custom.py").write_text(f"{LOWERCASING_SOURCE}\ndef create_tokenizer(token=''): return Tokenizer()")
    report = diff(
        f"py:{tmp_path}/custom.py:create_tokenizer", new_args={"token": "secret"}, only="same-ids", effort="quick"
    )
    assert report.ok and "secret" not in repr(report)
