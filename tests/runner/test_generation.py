"""Seeds and Hypothesis profiles select the generated inputs, and a default run is deterministic."""

import os
import subprocess
import sys

import pytest
from hypothesis import Phase, core
from hypothesis import strategies as st

from tokconform import check, load
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.model import Suite

PRINT_INPUTS_PROGRAM = """
import sys
import constants
from tokconform import Input, check, register_property

@register_property("drawn", draw=lambda draw: Input(draw.text(), ids=[draw.draw_integer(0, 70000)]))
def print_input(tokenizer, input):
    print(ascii(input))

check(sys.argv[1], only="drawn", effort="quick")
assert "hypothesis" not in sys.modules
check(sys.argv[1], only="drawn")

from hypothesis import strategies as st
print_input.also(strategy=st.integers() | st.floats() | st.binary())(print_input.clauses[0].function)
check(sys.argv[1], only="drawn", effort="quick")
"""


@pytest.fixture
def generate_numbers(register_temporary_property, fixtures):
    adapter = load(fixtures / "byte-bpe/tokenizer.json")
    numbers = []
    register_temporary_property(lambda tokenizer, number: numbers.append(number), strategy=st.integers())

    def run_check(**options):
        numbers.clear()
        report = check(adapter, only="temporary", **options)
        return report.seed, list(numbers)

    return run_check


def test_default_run_is_equal_in_every_project_and_writes_nothing(tmp_path, fixtures):
    outputs = set()
    environment = {"PATH": os.environ["PATH"]}
    for constants, variables in (("", {}), (f"A = {list(range(0, 70000, 7))}\nB = 'text', 1.25, b'x'", {"CI": "true"})):
        (tmp_path / "constants.py").write_text(constants)
        command = [sys.executable, "-B", "-c", PRINT_INPUTS_PROGRAM, fixtures / "byte-bpe/tokenizer.json"]
        outputs.add(subprocess.check_output(command, cwd=tmp_path, env=environment | variables))
        assert [path.name for path in tmp_path.iterdir()] == ["constants.py"]
    assert len(outputs) == 1


def test_seed_precedence(generate_numbers, load_profile, monkeypatch):
    default_run, seeded_run = generate_numbers(), generate_numbers(seed=5)
    assert default_run[1] != seeded_run[1]
    load_profile(derandomize=False)
    seed, numbers = generate_numbers()
    assert numbers != default_run[1]
    assert generate_numbers(seed=seed) == (seed, numbers)
    monkeypatch.setattr(core, "global_force_seed", 5)
    assert generate_numbers() == seeded_run
    assert generate_numbers(seed=0) == default_run


def test_profile_sets_example_count(generate_numbers, load_profile):
    load_profile(max_examples=7)
    assert len(generate_numbers(effort="deep")[1]) == 7
    load_profile(max_examples=300)
    assert Session(Settings()).generation_plan.effort.example_count == 90
    load_profile(phases=[Phase.reuse])
    assert generate_numbers()[1] == []


def test_additional_seeds_generate_new_texts_at_quick_effort(register_temporary_property, fixtures):
    texts = set()
    property = register_temporary_property(lambda tokenizer, samples: texts.update(samples.texts), bulk=False)
    session = Session(Settings())
    tokenizer = session.load_tokenizer(Source(str(fixtures / "byte-bpe/tokenizer.json")))
    for seed in (1, 2, 3):
        previous_count = len(texts)
        session.apply_settings(Settings(effort="quick", seed=seed, is_additional_seed=True))
        session.run_check(property, Suite(), tokenizer)
        assert len(texts) > previous_count + 1000


def test_pytest_options_apply_to_mixin(pytester, fixtures):
    pytester.makeconftest(
        """
        from hypothesis import settings, strategies as st
        from tokconform import register_property

        settings.register_profile("small", max_examples=7)

        @register_property("fails", strategy=st.integers())
        def check_number(tokenizer, number):
            assert number is None
        """
    )
    pytester.makepyfile(
        f"""
        from tokconform import TokenizerTesterMixin

        class TestTokenizer(TokenizerTesterMixin):
            from_pretrained_id = "{fixtures}/byte-bpe/tokenizer.json"
        """
    )
    result = pytester.runpytest_subprocess("-k", "test_fails", "--hypothesis-seed=41", "--hypothesis-profile=small")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*pass --tokconform-seed 41*", "*sets the number of examples to 7"])


def test_cli_reports_seed_of_profile(cli, tmp_path, fixtures):
    (tmp_path / "profiles.py").write_text(
        "from hypothesis import settings\n"
        "settings.register_profile('random', derandomize=False)\n"
        "settings.load_profile('random')"
    )
    report = cli("check", fixtures / "byte-bpe/tokenizer.json", "--import=profiles.py", "--only=knows-words").report
    assert report["seed"]
    assert report["tokenizers"][0]["notes"][-1].endswith(f"the seed is {report['seed']}")
