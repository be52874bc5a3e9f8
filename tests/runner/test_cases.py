"""Evaluation of golden cases, and known failures."""

import pytest

from tokconform import SuiteError, check


@pytest.fixture
def case_runner(tmp_path, fixtures):
    def run_case(body, tokenizer="wordpiece", header="", **options):
        path = tmp_path / "s.tok.yaml"
        path.write_text(
            f"tokenizer: {fixtures / tokenizer}\nproperties: none\n{header}cases:\n  - {{name: c, {body}}}\n", "utf-8"
        )
        return check(path, **options)

    return run_case


EXPECTATION_EXAMPLES = [
    ("text: A, expect: {ids: %s}", "[2, 43, 3]", "[2, 43]"),
    ("text: A, expect: {tokens: %s}", '["[CLS]", a, "[SEP]"]', '["[CLS]", A, "[SEP]"]'),
    ("text: A, expect: {decoded: %s}", '"[CLS] a [SEP]"', "a"),
    ("text: A, decode_options: {skip_special_tokens: true}, expect: {decoded: %s}", "a", "A"),
    ('text: "😀 a", expect: {offsets: %s}', "[[0, 0], [0, 1], [2, 3], [0, 0]]", "[[0, 0], [0, 2], [3, 4], [0, 0]]"),
    ("words: [a, b], expect: {word_ids: %s}", "[null, 0, 1, null]", "[null, 0, 0, null]"),
    ("text: a, pair: b, expect: {type_ids: %s}", "[0, 0, 0, 1, 1]", "[0, 0, 0, 0, 0]"),
    ("batch: [a], pairs: [b], expect: {special_tokens_mask: %s}", "[[1, 0, 1, 0, 1]]", "[[1, 0, 0, 0, 1]]"),
    (
        'batch: ["", a], options: {padding: true}, expect: {attention_mask: %s}',
        "[[1, 1, 0], [1, 1, 1]]",
        "[[1, 1], [1, 1, 1]]",
    ),
    (
        'batch: ["", a], options: {padding: true}, settings: {padding_side: left}, expect: {ids: %s}',
        "[[0, 2, 3], [2, 43, 3]]",
        "[[2, 3, 0], [2, 43, 3]]",
    ),
    ("batch: [a, b], expect: {shapes: {ids: %s}}", "[2, 3]", "[3]"),
    ("text: a b, expect: {slices: [{range: [2, 3], decoded: %s}]}", "b", "a"),
    ("ids: [43], expect: {tokens: %s}", "[a]", "[b]"),
    ("tokens: [a, nowhere], expect: {ids: %s}", "[43, 1]", "[43, 0]"),
    ("text: aqzb, added_tokens: [qz], expect: {tokens: %s}", '["[CLS]", a, qz, b, "[SEP]"]', "[aqzb]"),
    (
        "text: a b c, options: {truncation: true, max_length: 4, return_overflowing_tokens: true}, expect: {ids: %s}",
        "[[2, 43, 44, 3], [2, 45, 3]]",
        "[[2, 43, 44, 3]]",
    ),
]


@pytest.mark.parametrize("tokenizer", ["wordpiece", "wordpiece/tokenizer.json"])
@pytest.mark.parametrize(("body", "correct_value", "incorrect_value"), EXPECTATION_EXAMPLES)
def test_expect_key_passes_only_on_correct_value(case_runner, tokenizer, body, correct_value, incorrect_value):
    result = case_runner(body % correct_value, tokenizer)["c"]
    assert (result.status, result.unevaluated_keys) == ("passed", [])
    assert case_runner(body % incorrect_value, tokenizer)["c"].status == "failed"


@pytest.mark.parametrize(
    ("name", "status"), [("ValueError", "passed"), ("[KeyError, Exception]", "passed"), ("KeyError", "failed")]
)
def test_raises_matches_exception_type(case_runner, name, status):
    assert case_runner(f'text: a, options: {{padding: "sideways"}}, expect: {{raises: {name}}}')["c"].status == status


def test_raises_fails_when_nothing_is_raised(case_runner):
    assert case_runner("text: a, expect: {raises: ValueError}")["c"].findings[0].message == "nothing was raised"


def test_missing_output_fails(case_runner):
    assert "no such output" in case_runner("text: a, expect: {fields: {entity_ids: [1]}}")["c"].findings[0].actual


@pytest.mark.parametrize("expect", ["", ", expect: {}", ", expect: {ids: }", ", expect: {raises: []}"])
def test_case_without_expectation_is_not_evaluated(case_runner, expect):
    assert case_runner(f"text: a{expect}").exit_status == 2


def test_only_port_may_lack_expected_output(case_runner, fixtures):
    case, model = "text: '', expect: {ids: [], word_ids: [5]}", "sentencepiece/bpe.model"
    report = case_runner(case, model)
    assert (report["c"].outcome, report["c"].unevaluated_keys, report.exit_status) == ("not-evaluated", ["word_ids"], 2)
    assert case_runner(case.replace("[]", "[1]"), model).exit_status == 1
    path = report["c"].location.path
    case_runner(case, "wordpiece/tokenizer.json")
    result = check(path, tokenizer=fixtures / model)["c"]
    assert (result.status, result.unevaluated_keys) == ("passed", ["word_ids"])
    assert check(path, tokenizer=fixtures / model, strict=True)["c"].findings[0].cause == "unsupported"


@pytest.mark.parametrize(
    ("tokenizer", "option"), [("sentencepiece/bpe.model", "padding"), ("wordpiece", "add_prefix_space")]
)
def test_case_with_ignored_option_is_not_evaluated(case_runner, tokenizer, option):
    result = case_runner(f"text: a, options: {{{option}: true}}, expect: {{ids: [1]}}", tokenizer)["c"]
    assert (result.outcome, f"the tokenizer has no option {option!r}" in result.reason) == ("not-evaluated", True)


@pytest.mark.parametrize(
    ("when", "tokenizer", "status"),
    [
        ("transformers>=4", "wordpiece", "failed"),
        ("transformers<4", "wordpiece", "skipped"),
        ("Transformers>=4", "wordpiece", "failed"),
        ("Python>=3.10", "wordpiece", "failed"),
        ("python<3", "wordpiece", "skipped"),
        ("tokenizers; python_version < '3'", "wordpiece", "skipped"),
        ("yaml>=1", "wordpiece", "error"),
        ("git>=1", "wordpiece", "error"),
        ("no-such-package", "wordpiece", "skipped"),
        ("transformers>=4", "wordpiece/tokenizer.json", "skipped"),
    ],
)
def test_when_condition_selects_case(case_runner, when, tokenizer, status):
    assert case_runner(f"text: a, when: {when}, expect: {{ids: []}}", tokenizer)["c"].status == status


def test_case_does_not_mutate_tokenizer(tmp_path, fixtures):
    overrides = "added_tokens: [qz], settings: {padding_side: left}, tokenizer_args: {do_lower_case: false}"
    mutating_case = "{text: qz, " + overrides + ", expect: {shapes: {ids: [3]}}}"
    plain_case = '{batch: ["", Qz], options: {padding: true}, expect: {attention_mask: [[1, 1, 0, 0], [1, 1, 1, 1]]}}'
    (tmp_path / "s.tok.yaml").write_text(
        f"tokenizer: {fixtures / 'wordpiece'}\nproperties: none\ncases: [{mutating_case}, {plain_case}]"
    )
    assert [result.status for result in check(tmp_path / "s.tok.yaml").results] == ["passed", "passed"]


KNOWN_FAILURES_TEMPLATE = "known_failures: [{check: c, reason: why%s}]\n"


def test_known_failure_applies_to_case(case_runner):
    report = case_runner("text: a, expect: {ids: []}", header=KNOWN_FAILURES_TEMPLATE % "")
    assert (report["c"].status, report["c"].findings[0].reason, report.exit_status) == ("known", "why", 0)


def test_known_failure_of_one_key_does_not_hide_another(case_runner):
    result = case_runner("text: a, expect: {ids: [], decoded: b}", header=KNOWN_FAILURES_TEMPLATE % ", cause: ids")["c"]
    assert [(finding.cause, finding.severity) for finding in result.findings] == [
        ("decoded", "failed"),
        ("ids", "known"),
    ]


def test_stale_known_failure_of_case_fails_at_its_entry(case_runner):
    result = case_runner("text: a, expect: {ids: [2, 43, 3]}", header=KNOWN_FAILURES_TEMPLATE % "")["c"]
    assert (result.status, result.findings[0].cause, result.findings[0].location.line) == ("failed", "stale", 3)


def test_known_failure_of_unknown_check_is_error(case_runner):
    with pytest.raises(
        SuiteError, match=r":3:18: there is no case or property 'round-trips'. Did you mean 'round-trip'"
    ):
        case_runner("text: a", header="known_failures: [{check: round-trips, reason: why}]\n")


def test_stale_known_failure_of_property_warns(fixtures):
    options = {"only": ["framing", "linear-time"], "known_failures": {"framing": "why", "linear-time": "why"}}
    report = check(fixtures / "byte-bpe/tokenizer.json", **options)
    assert (report["framing"].status, report["linear-time"].status, report.exit_status) == ("warned", "passed", 0)
    assert check(fixtures / "byte-bpe/tokenizer.json", **options, strict=True).exit_status == 1
    assert check(fixtures / "byte-bpe/tokenizer.json", **options, effort="quick")["framing"].status == "passed"


def test_library_bug_does_not_fail_under_strict(fixtures):
    report = check(fixtures / "wordpiece", only="batch-equals-single", effort="quick")
    assert (report.results[0].status, report.exit_status) == ("warned", 0)
    assert check(fixtures / "wordpiece", only="batch-equals-single", effort="quick", strict=True).exit_status == 0
    assert check(fixtures / "wordpiece", only="thread-safe", strict=True).exit_status == 0
