"""How many single mutations of transformers and of real chat templates are detected, without and with a suite.

The environment variables MUTANT_SEED (0) and MUTANT_COUNT (200) select the mutants, whatever the version of tokconform.
A smaller count selects a prefix of the same sequence, and Ctrl-C prints the totals of the prefix that has finished.
The default check takes most of the time, so MUTANT_CHECK_COUNT (200) limits its own share to a prefix.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path

from benchmarks.mutants.models import FIXTURES, write_python_models
from benchmarks.mutants.mutations import Mutation, list_mutations
from benchmarks.timing import TOKCONFORM
lazy from scripts.download_tokenizers import download_tokenizers

LIBRARY_DIRECTORY = Path(find_spec("transformers").origin).parent
EXECUTOR = (sys.executable, "-m", "benchmarks.mutants.executor")
BASE, PYTHON, TEMPLATE = "base classes", "pure-Python classes", "chat templates"
GROUP_CYCLE = (BASE, PYTHON, BASE, TEMPLATE)
BASE_CHAT_MODEL = "qwen3_6_training"
"""The chat model on which base classes are mutated. Its template has tools, reasoning and an assistant mask."""
TIMEOUT_SECONDS = 1200


def run_process(*arguments, library_parent="", hash_seed=0, **options):
    """Run a command that imports transformers from `library_parent`, if given."""
    import_paths = [str(path) for path in (library_parent, FIXTURES.parent) if path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(import_paths), "PYTHONHASHSEED": str(hash_seed)}
    environment |= {"HF_HUB_OFFLINE": "1", "TOKENIZERS_PARALLELISM": "false"}
    return subprocess.run(
        list(map(str, arguments)), env=environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, **options
    )


def run_check(target, directory, *options):
    """Return the exit status of `tokconform check`, and its failures. Warnings and library bugs are not failures."""
    report_path = directory / "report.json"
    try:
        arguments = ("check", target, "--jobs=1", "--timeout=15", "--json", report_path, *options)
        process = run_process(*TOKCONFORM, *arguments, library_parent=directory)
    except subprocess.TimeoutExpired:
        return "timeout", set()
    if process.returncode != 1:
        return process.returncode, set()
    return process.returncode, {
        (result["id"], finding["cause"])
        for result in json.loads(report_path.read_bytes())["results"]
        for finding in result["findings"]
        if finding["outcome"] == "failed"
    }


class Original:
    """An unmodified model, with the results of its random calls. `groups` are those that are mutated on it."""

    def __init__(self, model, groups, directory, seed):
        self.name, self.model, self.groups, self.directory = model.name, model, groups, directory / model.name
        self.recording = run_process(*EXECUTOR, "record", model, seed, check=True).stdout
        self.lines_by_path = {Path(path): set(lines) for path, lines in json.loads(self.recording)["lines"].items()}
        self.suite, self.lock = self.directory / "gate.tok.yaml", threading.Lock()

    def compare_calls(self, directory):
        """Compare the model in `directory` with the recording. Use another hash seed to expose nondeterminism."""
        arguments = (*EXECUTOR, "compare", directory / "model")
        process = run_process(*arguments, library_parent=directory, hash_seed=1, input=self.recording)
        if process.returncode:
            return {"status": "trivial"}
        return json.loads(process.stdout.splitlines()[-1])  # a mutant may print

    def record_suite(self):
        """Record the suite, on the first call."""
        with self.lock:
            if not self.suite.exists():
                shutil.copytree(self.model, self.directory / "model")
                control = self.compare_calls(self.directory)
                assert control["status"] == "equivalent", f"{self.name} differs with no mutation: {control}"
                self.suite.write_text("tokenizer: model\nproperties: none\n")
                run_process(*TOKCONFORM, "record", self.suite, "--jobs=1", check=True)
                assert run_check(self.suite, self.directory)[0] == 0, f"the suite of {self.name} fails with no mutation"

    def remove_own_failures(self, failures):
        """Return those of `failures` that the default check does not report on the unmodified model."""
        with self.lock:
            options = {f"--only={check_id}" for check_id, _ in failures}
            return failures and failures - run_check(self.directory / "model", self.directory, *options)[1]


@dataclass
class Mutant:
    group: str
    mutation: Mutation
    original: Original
    difference: tuple[str, str, str] = ()
    """The distinguishing call, the original's result and the mutant's."""
    status_counts: Counter | None = None
    """The statuses of this mutant and of the candidates that were discarded before it."""

    @contextmanager
    def create_directory(self):
        """Yield a directory with `model` and `transformers`, in which one file is mutated.

        Every process imports the library from there, so the mutation also affects replayed and reloaded tokenizers.
        """
        with tempfile.TemporaryDirectory() as name:
            for source, target in ((self.original.model, "model"), (LIBRARY_DIRECTORY, "transformers")):
                copy_function = shutil.copy if target == "model" else os.symlink
                shutil.copytree(source, Path(name, target), copy_function=copy_function)
                if self.mutation.path.is_relative_to(source):
                    self.mutation.write_mutated_file(Path(name, target, self.mutation.path.relative_to(source)))
            yield Path(name)

    def evaluate_detection(self, is_check_measured):
        """Return the mutant, and the exit status and new failures of the suite's fingerprint and of the default check.

        A recorded suite runs both, so it needs the check only if the fingerprint is unchanged.
        """
        self.original.record_suite()
        with self.create_directory() as directory:
            results = {"fingerprint": run_check(self.original.suite.copy_into(directory), directory)}
            if is_check_measured or not results["fingerprint"][1]:
                status, failures = run_check(directory / "model", directory)
                results["check"] = status, self.original.remove_own_failures(failures)
        return self, results


def get_group(path):
    """Return the group of the mutations of `path`, or None if the file is not mutated."""
    if path.suffix == ".jinja":
        return TEMPLATE
    if path.full_match("**/transformers/tokenization_*.py") or path.name == "chat_template_utils.py":
        return BASE
    if path.full_match("**/transformers/models/*/tokenization_*.py") and path.parent.name != "auto":
        return PYTHON
    return None


def list_models(output_directory):
    """Return each model's directory, with the groups that are mutated on it."""
    chat_directory = download_tokenizers() / "chat"
    return {
        **dict.fromkeys([FIXTURES / "byte-bpe", FIXTURES / "wordpiece"], (BASE,)),
        **dict.fromkeys(write_python_models(output_directory), (BASE, PYTHON)),
        **dict.fromkeys(sorted(chat_directory.iterdir()), (TEMPLATE,)),
        chat_directory / BASE_CHAT_MODEL: (BASE, TEMPLATE),
    }


def list_candidates(originals, seed):
    """Return each group's mutations of executed lines in random order, each on a random model that executes it."""
    list_cached_mutations, originals_by_mutation = cache(list_mutations), defaultdict(list)
    for original in originals:
        for path, lines in original.lines_by_path.items():
            if (group := get_group(path)) in original.groups:
                for mutation in list_cached_mutations(path):
                    if mutation.line in lines:
                        originals_by_mutation[group, mutation].append(original)
    generator, candidates = random.Random(seed), defaultdict(list)
    for group, mutation in generator.sample(sorted(originals_by_mutation), len(originals_by_mutation)):
        candidates[group].append(Mutant(group, mutation, generator.choice(originals_by_mutation[group, mutation])))
    return candidates


def generate_kept_mutants(candidates):
    """Yield the candidates that some call distinguishes from the original."""
    for group in cycle(GROUP_CYCLE):
        status_counts = Counter()
        while not status_counts["kept"]:
            mutant = candidates[group].pop()
            with mutant.create_directory() as directory:
                comparison = mutant.original.compare_calls(directory)
            status_counts[comparison["status"]] += 1
        yield replace(mutant, difference=comparison["difference"], status_counts=status_counts)


def print_mutant(index, mutant, results):
    detectors = [name for name, (_, failures) in results.items() if failures]
    print(f"  {index}. detected by {' and '.join(detectors) or 'neither'}; {mutant.group}; {mutant.original.name}")
    print(f"       mutation: {mutant.mutation}")
    for name, (status, failures) in results.items():
        print(f"       {name}: exit {status}, {', '.join(map(' '.join, sorted(failures))):.200}")
    if "check" in results and "check" not in detectors:
        call, expected, actual = mutant.difference
        start = max(0, len(os.path.commonprefix([expected, actual])) - 40)  # noqa: RUF071
        print(f"       call:     {call}")
        print(f"       original: {expected[start:]:.120}\n       mutant:   {actual[start:]:.120}")
    sys.stdout.flush()


def print_totals(totals):
    print(f"  {'':20}equivalent  trivial  kept  by the check alone  with a suite")
    for group, counts in {**totals, "all": sum(totals.values(), Counter())}.items():
        alone, with_suite = f"{counts['check']} of {counts['checked']}", f"{counts['suite'] / counts['kept']:.1%}"
        print(
            f"  {group:20}{counts['equivalent']:10}{counts['trivial']:9}{counts['kept']:6}{alone:>20}{with_suite:>14}"
        )


def main():
    seed, mutant_count = int(os.environ.get("MUTANT_SEED", 0)), int(os.environ.get("MUTANT_COUNT", 200))
    check_count = int(os.environ.get("MUTANT_CHECK_COUNT", 200))
    totals, job_count = defaultdict(Counter), os.process_cpu_count()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(job_count) as executor:
        groups_by_model = list_models(Path(name, "models"))
        originals = list(executor.map(lambda item: Original(*item, Path(name), seed), groups_by_model.items()))
        candidates = list_candidates(originals, seed)
        print(f"  seed {seed}; candidates:", {group: len(mutants) for group, mutants in candidates.items()}, flush=True)
        mutants = islice(generate_kept_mutants(candidates), mutant_count)
        check_flags = (index < check_count for index in range(mutant_count))
        with closing(executor.map(Mutant.evaluate_detection, mutants, check_flags, buffersize=16 * job_count)) as rows:
            try:
                for index, (mutant, results) in enumerate(rows, 1):
                    counts = totals[mutant.group]
                    counts.update(mutant.status_counts, suite=any(failures for _, failures in results.values()))
                    if index <= check_count:
                        counts.update(checked=1, check=bool(results["check"][1]))
                    print_mutant(index, mutant, results)
            finally:
                if totals:
                    print_totals(totals)
