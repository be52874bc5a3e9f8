"""A failure of a randomized run is stored, evaluated first by the next one, and deleted once it passes."""

import os
import pickle
import zlib

import pytest
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

from tokconform import Finding, Input, __version__, check, load

# The file `trigger` has the first generated value, and only that value fails.
RARE_FAILURE_MODULE = """
from pathlib import Path
from hypothesis import settings
from tokconform import Input, register_property

settings.load_profile("default")

@register_property("rare", draw=lambda draw: Input(ids=[draw.draw_integer(0, 2**20)]), shrinks=False)
def check_rare_id(tokenizer, input):
    path = Path("trigger")
    if not path.exists():
        path.write_text(repr(input.ids))
    assert path.read_text() != repr(input.ids)
"""


class RareFailure:
    """Fails on the first long value that it receives, which another seed does not generate."""

    def __init__(self):
        self.trigger = None
        self.is_fixed = False

    def is_failing(self, value):
        if self.trigger is None and len(set(value)) > 12 and not value.isascii():
            self.trigger = value
        return value == self.trigger and not self.is_fixed


@pytest.fixture
def database(load_profile):
    database = InMemoryExampleDatabase()
    load_profile(database=database, derandomize=False)
    return database


@pytest.fixture
def run_check(fixtures):
    adapter = load(fixtures / "byte-bpe/tokenizer.json")
    return lambda **options: check(adapter, only="temporary", **options).exit_status


def count_entries(database):
    return sum(map(len, database.data.values()))


def register_rare_failure(register_temporary_property, kind):
    failure = RareFailure()

    def check_steps(tokenizer, input):
        assert not failure.is_failing(input.steps[0].text)

    def check_value(tokenizer, value):
        assert not failure.is_failing(value())

    if kind == "steps":
        register_temporary_property(
            check_steps,
            draw=lambda draw: Input(steps=[Input("".join(draw.draw_texts(3, 3)), options={"padding": True})]),
            shrinks=False,
        )
    else:
        register_temporary_property(check_value, strategy=st.text().map(lambda text: lambda: text))
    return failure


@pytest.mark.parametrize("kind", ["steps", "values"])
def test_failure_is_replayed_until_it_passes(register_temporary_property, run_check, database, kind):
    failure = register_rare_failure(register_temporary_property, kind)
    assert run_check(seed="random") == 1
    assert run_check(seed="random") == 1
    assert run_check(seed=0) == 0
    assert count_entries(database) == 1
    failure.is_fixed = True
    assert run_check(seed="random") == 0
    assert count_entries(database) == 0


def test_text_is_replayed_at_another_effort(register_temporary_property, run_check, database):
    def check_texts(tokenizer, samples):
        return [Finding(text) for text in samples.texts if "\U0002a6d0" in text]

    register_temporary_property(check_texts)
    assert run_check(seed=1, effort="quick") == 0
    assert run_check(seed=1) == 1
    assert run_check(seed=1, effort="quick") == 0
    assert run_check(seed="random", effort="quick") == 1


def test_other_tokenizer_of_same_type_keeps_entry(register_temporary_property, run_check, database, fixtures):
    failure = register_rare_failure(register_temporary_property, "steps")
    assert run_check(seed="random", effort="quick") == 1
    failure.is_fixed = True
    other_adapter = load(fixtures / "wordpiece/tokenizer.json")
    assert check(other_adapter, only="temporary", seed="random", effort="quick").exit_status == 0
    assert count_entries(database) == 1


def test_corrupt_entries_are_ignored_and_deleted(register_temporary_property, run_check, database, tmp_path):
    class CreatesDirectory:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "created"),)

    failure = register_rare_failure(register_temporary_property, "steps")
    assert run_check(seed="random", effort="quick") == 1
    failure.is_fixed = True
    (key,) = (key for key, values in database.data.items() if values)
    header = f"tokconform {__version__}\n".encode()
    for payload in (b"\x80", pickle.dumps(3), pickle.dumps(CreatesDirectory())):
        database.save(key, zlib.compress(header + payload))
    database.save(key, b"not compressed")
    assert run_check(seed="random", effort="quick") == 0
    assert count_entries(database) == 0
    assert not (tmp_path / "created").exists()


def test_default_runs_corpora_and_known_failures_store_nothing(
    register_temporary_property, run_check, database, tmp_path
):
    register_temporary_property(lambda tokenizer, samples: [Finding(text) for text in samples.texts if "a" in text])
    (tmp_path / "corpus.txt").write_text("a private row\n")
    assert run_check(effort="quick", seed=0) == 1
    assert run_check(effort="quick", seed="random", corpus=tmp_path / "corpus.txt") == 1
    assert run_check(effort="quick", seed="random", known_failures={"temporary": "accepted"}) == 0
    assert count_entries(database) == 0


def test_workers_use_database_of_project(cli, tmp_path, fixtures):
    (tmp_path / "rare.py").write_text(RARE_FAILURE_MODULE)
    arguments = ["check", fixtures / "byte-bpe/tokenizer.json", "--import=rare.py", "--only=rare", "--effort=quick"]
    assert cli(*arguments, "--seed=random").status == 1
    assert (
        "(replayed from the example database)"
        in cli(*arguments, "--seed=random").results["rare"]["findings"][0]["message"]
    )
    assert (tmp_path / ".hypothesis/.gitignore").exists()
    assert cli(*arguments).status == 0


def test_last_failed_run_fails_again(pytester, fixtures):
    pytester.makeconftest(RARE_FAILURE_MODULE)
    pytester.makefile(".tok.yaml", suite=f"tokenizer: {fixtures}/byte-bpe/tokenizer.json\nproperties: [rare]")
    result = pytester.runpytest_subprocess("--tokconform-seed=random", "--tokconform-effort=quick")
    result.stdout.fnmatch_lines(["*To see this again, pass --tokconform-seed *"])
    for option in ("--lf", "--tokconform-seed=random"):
        result = pytester.runpytest_subprocess(option, "--tokconform-effort=quick")
        result.assert_outcomes(failed=1)
        result.stdout.no_fnmatch_line("*To see this again*")
