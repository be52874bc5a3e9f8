"""What crosses the RPC by value, what crosses as a handle, and when a handle is released."""

import os
import pickle
import subprocess
import sys
from collections import OrderedDict
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from tokconform import AddedToken, Input, LoadError
from tokconform.adapter_runtime.rpc.connection import Connection
from tokconform.remote.environment import RUNTIME_MODULE, build_bootstrap_command


@pytest.fixture(scope="module")
def evaluate():
    """Evaluate an expression in a runtime process, with keyword arguments as its variables."""
    command = build_bootstrap_command(os.environ.get("OLDEST_PYTHON", sys.executable), RUNTIME_MODULE, [])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        connection = Connection(process.stdout, process.stdin, lambda: pytest.fail("the runtime process exited"))
        yield lambda expression, **variables: connection.call(eval, expression, variables)


@pytest.mark.parametrize(
    "value",
    [
        Input("\ud800", options={"max_length": 3}, added_tokens=[AddedToken("a")]),
        [(0, 1), {2}, b"3", range(4), None],
        Path("a/b"),
        date(2025, 1, 1),
    ],
)
def test_value_round_trips_as_copy(evaluate, value):
    result = evaluate("value", value=value)
    assert (result, type(result)) == (value, type(value))
    assert result is not value


@pytest.mark.parametrize(
    ("value", "expected"),
    [(np.int64(3), 3), (np.str_("a"), "a"), (frozendict(a=1), {"a": 1}), (OrderedDict(a=1), {"a": 1})],
)
def test_scalar_or_mapping_is_converted_to_builtin_type(evaluate, value, expected):
    result = evaluate("value", value=value)
    assert (result, type(result)) == (expected, type(expected))


def test_array_is_sent_as_handle(evaluate):
    array = np.array([[1, 2]])
    assert evaluate("array", array=array) is array
    expression = "type(array).__name__, array.shape, len(array), [row.tolist() for row in array]"
    assert evaluate(expression, array=array) == ("ndarray", (1, 2), 1, [[1, 2]])


def test_callbacks_nest(evaluate):
    def compute_factorial(number):
        return evaluate("number * function(number - 1) if number else 1", number=number, function=compute_factorial)

    assert compute_factorial(5) == 120


def test_object_is_released_with_its_proxy(evaluate):
    proxy = evaluate("type('Model', (), {})()")
    weak_reference = evaluate("__import__('weakref').ref(model)", model=proxy)
    assert weak_reference() is proxy
    del proxy
    evaluate("None")  # carries the release
    assert weak_reference() is None


def test_exception_keeps_class_names_message_and_attributes(evaluate):
    with pytest.raises(ValueError, match=r"^Expecting value: line 1 column 2") as caught:
        evaluate("__import__('json').loads('[')")
    assert (type(caught.value).__name__, caught.value.pos) == ("JSONDecodeError", 1)


def test_exception_of_callback_is_original(evaluate):
    error = KeyError("a")

    def raise_error():
        raise error

    with pytest.raises(KeyError) as caught:
        evaluate("function()", function=raise_error)
    assert caught.value is error


def test_proxies_pickle_as_plain_values(evaluate):
    error, array = pickle.loads(
        pickle.dumps(evaluate("cls('no file'), __import__('array').array('i', [1])", cls=LoadError))
    )
    assert (type(error), str(error), array) == (LoadError, "no file", [1])
