"""Execute random calls in a process of their own, and print the outcome as JSON.

python -m benchmarks.mutants.executor record MODEL SEED
python -m benchmarks.mutants.executor compare MODEL < the output of record
"""

import json
import pickle
import random
import signal
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from pathlib import Path

from transformers import AddedToken, AutoTokenizer

from benchmarks.mutants.calls import CallGenerator

SCENARIO_COUNT = 100
CALLS_PER_SCENARIO = 20
CALL_TIMEOUT_SECONDS = 3


class CallTimeout(BaseException):
    """Not an `Exception`, so that the library's handlers do not catch it."""


def raise_timeout(*_):
    raise CallTimeout


def save_and_load(tokenizer):
    with tempfile.TemporaryDirectory() as directory:
        tokenizer.save_pretrained(directory)
        return type(tokenizer).from_pretrained(directory)


def convert_to_json(value):
    if isinstance(value, Mapping):
        return dict(value)
    return {"array": value.tolist()} if hasattr(value, "tolist") else repr(value)


def execute_source(function, source, namespace):
    """Return `function(source, namespace)` as JSON, or else how it failed."""
    signal.setitimer(signal.ITIMER_VIRTUAL, CALL_TIMEOUT_SECONDS)
    try:
        return json.dumps(function(source, namespace), default=convert_to_json, sort_keys=True)
    except CallTimeout:
        return "timeout"
    except BaseException as error:  # a Rust panic is not an Exception
        return f"raises {type(error).__name__}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def execute_scenario(model, setup, calls):
    """Yield the result of each of `calls`. If `setup` fails, that is the result of every call."""
    signal.signal(signal.SIGVTALRM, raise_timeout)
    namespace = {"load": partial(AutoTokenizer.from_pretrained, model), "save_and_load": save_and_load}
    namespace |= {"AddedToken": AddedToken, "deepcopy": deepcopy, "dumps": pickle.dumps, "loads": pickle.loads}
    setup_result = execute_source(exec, setup, namespace)
    for call in calls:
        yield execute_source(eval, call, namespace) if setup_result == "null" else setup_result


def trace_lines(model):
    """Return a mapping from a file to its executed line numbers, which is updated as code runs."""
    lines_by_path = defaultdict(set)

    def record_line(code, line):
        if template := sys._getframe(1).f_globals.get("__jinja_template__"):
            # Jinja maps only the first line of a statement, so include the lines up to the next statement.
            start = template.get_corresponding_lineno(line)
            path = Path(model, "chat_template.jinja")
            later_lines = [source_line for source_line, _ in template.debug_info if source_line > start]
            lines_by_path[str(path)].update(range(start, min(later_lines, default=len(path.read_bytes()))))
        else:
            lines_by_path[code.co_filename].add(line)
        return sys.monitoring.DISABLE

    sys.monitoring.use_tool_id(sys.monitoring.COVERAGE_ID, "mutants")
    sys.monitoring.register_callback(sys.monitoring.COVERAGE_ID, sys.monitoring.events.LINE, record_line)
    sys.monitoring.set_events(sys.monitoring.COVERAGE_ID, sys.monitoring.events.LINE)
    return lines_by_path


def record_calls(model, seed):
    """Return random scenarios with their results, and the lines that they execute."""
    lines_by_path = trace_lines(model)
    generator = CallGenerator(AutoTokenizer.from_pretrained(model), random.Random(f"{seed} {Path(model).name}"))
    scenarios = [generator.draw_scenario(CALLS_PER_SCENARIO) for _ in range(SCENARIO_COUNT)]
    scenarios = [(setup, calls, list(execute_scenario(model, setup, calls))) for setup, calls in scenarios]
    sys.monitoring.set_events(sys.monitoring.COVERAGE_ID, 0)
    return {"scenarios": scenarios, "lines": {path: sorted(lines) for path, lines in lines_by_path.items()}}


def compare_calls(model):
    """Classify a mutant by the scenarios on stdin. Two exceptions count as the same result, whatever their types."""
    differences, has_returned = [], False
    for setup, calls, results in json.load(sys.stdin)["scenarios"]:
        for call, expected, actual in zip(calls, results, execute_scenario(model, setup, calls), strict=True):
            has_returned |= not actual.startswith("raises")
            if actual != expected and not (actual.startswith("raises") and expected.startswith("raises")):
                differences.append((f"{setup}; {call}", expected, actual))
            if actual == "timeout":
                return {"status": "kept", "difference": differences[-1]}
        if differences and has_returned:
            break
    if not differences:
        return {"status": "equivalent"}
    shortest_difference = min(differences, key=lambda difference: len(difference[0]))
    return {"status": "kept" if has_returned else "trivial", "difference": shortest_difference}


if __name__ == "__main__":
    print(json.dumps({"record": record_calls, "compare": compare_calls}[sys.argv[1]](*sys.argv[2:])))
