"""The scorecard: result counts of the built-in suites, by topic."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from tokconform.results import Report, Result

SCORE_COLUMNS = ("passed", "wrong", "unsupported")


@dataclass(frozen=True)
class Score:
    topic: str
    counts: dict[str, int]
    """The number of cases in each of `SCORE_COLUMNS`."""
    failing_suites: Sequence[str] = ()
    """The names of the suites with failing cases, in order of decreasing failure count."""


def build_scorecard(report: Report) -> list[Score]:
    """Return one score per topic. The list is empty unless built-in suites ran."""
    results_by_topic = defaultdict(list)
    for result in report.results:
        if result.topic:
            results_by_topic[result.topic].append(result)
    return [_compute_score(topic, results) for topic, results in results_by_topic.items()]


def sum_scores(scores: Sequence[Score]) -> Score:
    return Score("total", {column: sum(score.counts[column] for score in scores) for column in SCORE_COLUMNS})


def remove_disputed_cases(results: Sequence[Result]) -> list[Result]:
    """Return `results` without the disputed cases: those that are in a built-in suite but have no topic."""
    builtin_paths = {result.location.path for result in results if result.topic and result.location}
    return [
        result for result in results if result.topic or not result.location or result.location.path not in builtin_paths
    ]


def get_score_column(result: Result) -> str:
    """Return the column that `result` counts in.

    `known_failures` cannot affect a score: a known failure counts as wrong, and a stale entry counts as passed.
    """
    if result.status == "skipped":
        return "unsupported"
    is_wrong = result.status == "error" or any(finding.cause != "stale" for finding in result.findings)
    return "wrong" if is_wrong else "passed"


def get_suite_name(result: Result) -> str:
    return PurePath(result.location.path).name.partition(".tok.")[0] if result.location else ""


def _compute_score(topic: str, results: Sequence[Result]) -> Score:
    counts = Counter(map(get_score_column, results))
    failure_counts = Counter(get_suite_name(result) for result in results if get_score_column(result) == "wrong")
    failing_suites = [name for name, _ in failure_counts.most_common()]
    return Score(topic, {column: counts[column] for column in SCORE_COLUMNS}, failing_suites)
