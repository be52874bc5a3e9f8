"""A sequence of steps in the example database."""

from hypothesis.database import InMemoryExampleDatabase

from tokconform import AddedToken, Input
from tokconform.adapter_runtime.step_types import AddTokens, Copy
from tokconform.runner.example_database import FailureHistory


def test_stored_steps_are_replayed():
    database = InMemoryExampleDatabase()
    input = Input(steps=[AddTokens([AddedToken("a")]), Copy("saved")])
    history = FailureHistory(database)
    history.add_example("clause", "ids", input)
    history.commit_failures(["ids"], is_complete=True)
    assert FailureHistory(database, replays=True).fetch_examples("clause", Input) == [input]
