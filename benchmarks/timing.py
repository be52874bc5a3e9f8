"""Measure two things side by side."""

import os
import subprocess
import sys
import time

TOKCONFORM = (sys.executable, "-m", "tokconform")
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")


def get_child_cpu_time():
    """Return the CPU seconds of all the processes that have ended, with their workers."""
    times = os.times()
    return times.children_user + times.children_system


def measure_seconds(*actions, repeat=3, clock=time.perf_counter):
    """Return the best time of every action. The runs are interleaved, so that system load affects all equally."""
    best_seconds = [float("inf")] * len(actions)
    for _ in range(repeat):
        for index, action in enumerate(actions):
            start = clock()
            action()
            best_seconds[index] = min(best_seconds[index], clock() - start)
    return best_seconds


def create_command(*arguments, expected_status=0, **options):
    """Return a function that runs a program and asserts its exit status."""

    def run_command():
        process = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
        assert process.returncode == expected_status, process.stdout[-2000:] + process.stderr[-2000:]

    return run_command


def print_comparison(description, seconds, baseline_seconds, baseline_name):
    """Print `seconds` and its ratio to `baseline_seconds`."""
    print(
        f"  {description}: {seconds:.2f} s; {baseline_name}: {baseline_seconds:.2f} s; "
        f"{baseline_seconds / seconds:.2f} times as fast",
        flush=True,
    )
