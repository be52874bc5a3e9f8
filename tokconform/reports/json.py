"""The JSON report. Its keys are a stored format: keys may be added, but never changed."""

import json
from dataclasses import asdict
from typing import Any

from tokconform.adapter_runtime.findings import Finding, Location, Row
from tokconform.reports import summary
from tokconform.reports.advice import get_advice
from tokconform.reports.corpus import serialize_statistics
from tokconform.reports.scorecard import build_scorecard
from tokconform.results import Report, Result, TokenizerDescription
from tokconform.version import __version__

FORMAT_VERSION = 1


def render_report(report: Report) -> str:
    document = {
        "format": FORMAT_VERSION,
        "tokconform": __version__,
        "exit_status": report.exit_status,
        "seed": report.seed,
        "counts": summary.count_statuses(report),
        "strict": report.strict,
        "notes": list(report.notes),
        **_omit_empty_values(scorecard=[{"topic": score.topic, **score.counts} for score in build_scorecard(report)]),
        **_omit_empty_values(corpus=serialize_statistics(report.corpus) if report.corpus else None),
        "tokenizers": [_serialize_description(description) for description in report.tokenizers],
        "results": [_serialize_result(result) for result in report.results],
    }
    return json.dumps(document, indent=1, default=str) + "\n"


def _serialize_description(description: TokenizerDescription) -> dict[str, Any]:
    return {key: value for key, value in asdict(description).items() if value is not None}


def _serialize_result(result: Result) -> dict[str, Any]:
    return {
        "id": result.id,
        "kind": result.kind,
        "tokenizer": result.tokenizer,
        "status": result.status,
        "outcome": result.outcome,
        "checked": result.checked,
        **_omit_empty_values(promise=result.promise, reason=result.reason, unjudged=result.unevaluated_keys),
        **_omit_empty_values(topic=result.topic, internal_error=result.is_internal_error),
        **_serialize_location(result.location),
        "findings": [_serialize_finding(finding, result) for finding in result.findings],
    }


def _serialize_finding(finding: Finding, result: Result) -> dict[str, Any]:
    advice = get_advice(finding, result)
    return {
        "cause": finding.cause,
        "status": finding.severity,
        "outcome": finding.outcome,
        "message": finding.message,
        "input": finding.input.as_data(),
        "expected": finding.expected,
        "actual": finding.actual,
        "count": finding.count,
        "impact": advice.impact,
        "suggested_fix": advice.fix,
        **_omit_empty_values(measure_command=advice.command),
        **_omit_empty_values(output=finding.output, reason=finding.reason, case=finding.case, python=finding.python),
        **_omit_empty_values(affects=finding.affects, origin=finding.origin),
        **_omit_empty_values(pieces=dict(finding.pieces), ids=finding.ids if finding.pieces else None),
        **_serialize_location(finding.location),
    }


def _serialize_location(location: Location | None) -> dict[str, Any]:
    if isinstance(location, Row):
        return {"file": location.path, "row": location.line}
    return {"file": location.path, "line": location.line, "column": location.column} if location else {}


def _omit_empty_values(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
