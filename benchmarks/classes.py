"""Every tokenizer class of transformers, with a generated vocabulary: how many conform, and why the others fail.

Some classes need further packages: `uv pip install sacremoses rjieba`. Without them they count as not built.
`python -m benchmarks.classes NAME...` checks only those classes.
"""

import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import transformers

import tokconform
from benchmarks.class_bugs import CLASS_BUGS
from benchmarks.class_vocabularies import build_tokenizer
from tokconform.adapter_runtime.errors import ExceptionCapture, describe_error


def list_classes():
    """Return each model's tokenizer class once, whatever aliases it has."""
    classes = {}
    for name in dir(transformers):
        if "Tokenizer" in name:
            with ExceptionCapture():  # a class may need a package that is not installed
                cls = getattr(transformers, name)
                if issubclass(cls, transformers.PreTrainedTokenizerBase) and ".models." in cls.__module__:
                    classes[cls.__name__] = cls
    return dict(sorted(classes.items()))


def evaluate_class(cls, directory):
    """Return the outcome of a quick check, and the descriptions of its failures."""
    with ExceptionCapture() as capture:
        tokenizer = build_tokenizer(cls, directory)
    if capture.error:
        return "not built", [describe_error(capture.error)[:100]]
    results = tokconform.check(tokenizer, effort="quick").results
    unexplained = [f"{result.id} {result.reason}" for result in results if result.has_error]
    failures = [
        f"{result.id} {finding.cause}"
        for result in results
        for finding in result.findings
        if finding.outcome == "failed"
    ]
    descriptions = []
    for bug in CLASS_BUGS:
        is_reported = re.match(bug.classes, cls.__name__) and any(re.match(bug.findings, name) for name in failures)
        if is_reported and bug.is_present(build_tokenizer(cls, directory)):
            failures = [name for name in failures if not re.match(bug.findings, name)]
            descriptions.append(bug.description)
    if unexplained or failures:
        return "fail with no confirmed bug", [*unexplained, *failures]
    return "fail with confirmed bugs" if descriptions else "conform", descriptions


def main(*names):
    """Check the classes `names`, or all of them."""
    transformers.logging.set_verbosity_error()
    warnings.simplefilter("ignore")
    classes, counts = list_classes(), Counter()
    for name in names or classes:
        with tempfile.TemporaryDirectory() as directory:
            outcome, descriptions = evaluate_class(classes[name], Path(directory))
        counts[outcome] += 1
        if descriptions:
            print(f"  {name} ({outcome}): {'; '.join(descriptions)}", flush=True)
    totals = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    print(f"  of {counts.total()} classes in transformers {transformers.__version__}: {totals}")


if __name__ == "__main__":
    main(*sys.argv[1:])
