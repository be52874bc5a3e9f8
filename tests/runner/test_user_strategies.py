"""A user's property takes any Hypothesis strategy, and its failures are shrunk within that strategy."""

import os
import re
import sys

import hypothesis
import pytest
from hypothesis import strategies as st

from tokconform import Finding, Input, Unsupported, assume, check, load, strategies, try_property
from tokconform.reports import github, html, json, junit, markdown

USER_MODULE = """
from hypothesis import assume, strategies as st
from tokconform import register_property, strategies

@register_property("few-ids", strategy=st.tuples(st.text("ab", min_size=2), st.integers(3, 50)))
def check_id_count(tokenizer, value):
    text, count = value
    assume(count != 7)
    assert tokenizer.encode(text) and count < 7

@register_property("no-marker", strategy=strategies.texts)
def check_marker(tokenizer, text):
    assert "<|im_start|>" not in text
"""


@pytest.fixture(scope="module")
def adapter(fixtures):
    return load(fixtures / "byte-bpe/tokenizer.json")


@pytest.fixture
def run_property(register_temporary_property, adapter):
    def run_function(function, **options):
        register_temporary_property(function, **options)
        return check(adapter, only="temporary")

    return run_function


def test_failure_shrinks_within_strategy(run_property):
    texts = []

    def check_length(tokenizer, text):
        texts.append(text)
        if len(text) > 7:
            yield Finding(text, "too long", symptom="long")

    (finding,) = (
        run_property(check_length, strategy=st.from_regex(r"id-[0-9]{3,9}", fullmatch=True)).results[0].findings
    )
    assert (finding.input, finding.cause) == (Input("id-00000"), "long")
    assert "holds: temporary" in finding.case
    assert all(re.fullmatch(r"id-[0-9]{3,9}", text) for text in texts)


def test_each_kind_of_failure_is_reported(run_property):
    def check_number(tokenizer, number):
        if number > 10:
            yield Finding("", symptom="large" if number > 900 else "medium")

    findings = run_property(check_number, strategy=st.integers(0, 1000)).results[0].findings
    assert {finding.cause: re.findall(r"\d+", finding.message) for finding in findings} == {
        "medium": ["11"],
        "large": ["901"],
    }


@pytest.mark.parametrize("assume_function", [assume, hypothesis.assume])
def test_minimal_value_is_in_every_report(run_property, adapter, assume_function):
    def check_pair(tokenizer, value):
        assume_function(value[0] != 4321)
        assert value[0] < 4321

    report = run_property(check_pair, strategy=st.tuples(st.integers(0, 9000), st.booleans()))
    assert report.exit_status == 1
    for module in (github, html, json, junit, markdown):
        assert "(4322, False)" in module.render_report(report)
    assert "(4322, False)" in str(report)
    assert "assert not try_property('temporary', tok, (4322, False))" in report.results[0].findings[0].python
    assert try_property("temporary", adapter, (4322, False))
    assert not try_property("temporary", adapter, (1, False))
    with pytest.raises(Unsupported):
        try_property("temporary", adapter, "a text")


def test_interactive_draws_are_reported(run_property):
    def check_draws(tokenizer, data):
        assert data.draw(st.integers(0, 1000), label="size") < 77

    (finding,) = run_property(check_draws, strategy=st.data()).results[0].findings
    assert "(size): 77" in finding.message
    assert "check(tok, only='temporary', seed=0)" in finding.python


def test_also_takes_strategy_function(register_temporary_property, adapter):
    property = register_temporary_property(lambda tokenizer, samples: None, bulk=False)

    @property.also(strategy=lambda tokenizer: strategies.texts(tokenizer).map(Input))
    def check_marker(tokenizer, input):
        assert "<|im_start|>" not in input.text

    (finding,) = check(adapter, only="temporary", effort="quick").results[0].findings
    assert finding.input == Input("<|im_start|>")
    assert try_property("temporary", adapter, finding.input)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"strategy": st.integers().map(lambda number: int("x"))}, "the strategy raised ValueError"),
        ({"strategy": lambda tokenizer: int("x")}, "the strategy raised ValueError"),
        ({"strategy": st.integers(5, 1)}, "the strategy raised InvalidArgument"),
        ({"strategy": st.nothing()}, "the strategy raised Unsatisfiable"),
        ({"strategy": ["a"]}, "strategy= takes a Hypothesis strategy"),
        ({"draw": lambda draw: Input(str(int("x")))}, "the function of draw= raised ValueError"),
        ({"inputs": lambda workload: [Input(str(int("x")))]}, "the function of inputs= raised ValueError"),
        ({"draw": lambda draw: Input(draw(st.text()))}, "as strategy="),
        ({"draw": lambda draw: st.text()}, "as strategy="),
    ],
)
def test_generator_error_is_not_a_tokenizer_bug(run_property, options, expected):
    report = run_property(lambda tokenizer, value: None, **options)
    (result,) = report.results
    assert (report.exit_status, result.outcome, list(result.findings)) == (2, "not-evaluated", [])
    assert expected in result.reason


def test_strategy_as_draw_names_the_parameter(register_temporary_property):
    with pytest.raises(TypeError, match="as strategy="):
        register_temporary_property(lambda tokenizer, value: None, draw=st.text())


def test_property_that_discards_every_value_is_not_applicable(run_property):
    (result,) = run_property(lambda tokenizer, value: assume(False, "no pairs"), strategy=st.booleans()).results
    assert (result.status, result.reason) == ("skipped", "no pairs")


def test_strategies_run_in_another_interpreter(cli, tmp_path, fixtures):
    (tmp_path / "user_module.py").write_text(USER_MODULE)
    options = ["--import", "user_module.py", "--only", "few-ids", "--only", "no-marker", "--python", sys.executable]
    run = cli("check", fixtures / "byte-bpe/tokenizer.json", *options)
    assert "('aa', 8)" in run.results["few-ids"]["findings"][0]["message"]
    assert run.results["no-marker"]["findings"][0]["input"] == {"text": "<|im_start|>"}


@pytest.mark.needs("OLDEST_PYTHON")
def test_interpreter_without_hypothesis_is_reported(cli, tmp_path, fixtures):
    (tmp_path / "user_module.py").write_text(USER_MODULE)
    run = cli("check", fixtures / "byte-bpe", "--import", "user_module.py", "--python", os.environ["OLDEST_PYTHON"])
    assert run.status == 2
    assert "strategy= needs Hypothesis in" in run.stdout + run.stderr
