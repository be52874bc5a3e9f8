"""The HTML report: one self-contained page. It has no scripts; its filters and themes are implemented in CSS."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from itertools import groupby
from typing import Any

from tokconform.reports import summary
from tokconform.reports.corpus import HISTOGRAM_PREFIX
from tokconform.reports.duplicates import group_errors, group_failures
from tokconform.reports.failure import INTERNAL_ERROR_MESSAGE, OUTCOME_LABELS
from tokconform.reports.html_elements import Html, render_tag
from tokconform.reports.html_findings import render_brief_finding, render_finding, render_prose
from tokconform.reports.remarks import describe_finding
from tokconform.reports.scorecard import SCORE_COLUMNS, Score, build_scorecard, sum_scores
from tokconform.reports.text import format_count, format_list, truncate_text
from tokconform.reports.tokenizers import TokenizerTable, build_tokenizer_table, select_notes
from tokconform.results import Report, Result, TokenizerDescription
from tokconform.version import __version__

_MAX_EXPANDED_CHECKS = 10
_MAX_DETAILED_CASES = 1000
"""Counts only cases with findings. A browser needs many seconds to lay out the tokens of 10,000 cases."""
_CLASS_BY_EXIT_STATUS = ("passed", "failed", "not-evaluated")


def render_report(report: Report) -> str:
    verdict = summary.describe_verdict(report)
    header = render_tag(
        "header",
        render_tag("h1", verdict, class_name=_CLASS_BY_EXIT_STATUS[report.exit_status]),
        render_tag("p", f"tokconform {__version__}; {summary.format_run_statistics(report)}", class_name="muted"),
        _render_summary(report),
        _render_reference_notes(report),
    )
    return render_page(
        verdict,
        header,
        _render_scorecard(build_scorecard(report)),
        _render_tokenizer_table(build_tokenizer_table(report)),
        _render_controls(report),
        render_tag("main", _render_sections(report)),
    )


def render_page(title: str, *children: Html) -> str:
    head = render_tag(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html("""<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""),
        render_tag("title", f"tokconform: {title}"),
        render_tag("style", Html(files("tokconform.reports").joinpath("page.css").read_text("utf-8"))),
    )
    return f"<!doctype html>\n{render_tag('html', head, render_tag('body', children), lang='en')}\n"


def _render_summary(report: Report) -> Iterator[Html]:
    """Render a paragraph for each sentence, and the lines of a histogram in a fixed-width block."""
    sentences = summary.list_summary_sentences(report)
    for is_histogram, group in groupby(sentences, key=lambda sentence: sentence.startswith(HISTOGRAM_PREFIX)):
        if is_histogram:
            yield render_tag("pre", "\n".join(group))
        else:
            yield from map(render_summary_sentence, group)


def render_summary_sentence(sentence: str) -> Html:
    """Render `sentence`, in the color of the outcome that it begins with, if any."""
    first_word = sentence.partition(" ")[0]
    return render_tag("p", sentence, class_name=first_word if first_word in OUTCOME_LABELS else "")


def _render_reference_notes(report: Report) -> Iterator[Html]:
    """Render the notes of reference tokenizers, which have no results and therefore no section."""
    checked_tokenizers = {result.tokenizer for result in report.results}
    for description in report.tokenizers:
        if description.tokenizer not in checked_tokenizers:
            for note in description.notes:
                yield render_tag("p", truncate_text(f"{description.tokenizer}: {note}", 700))


def _render_controls(report: Report) -> Html:
    counts = Counter(result.outcome for result in report.results)
    filters = []
    for outcome, label in OUTCOME_LABELS.items():
        if counts[outcome]:
            checkbox = Html(f'<input type="checkbox" id="{outcome}" checked>')
            filters.append(render_tag("label", checkbox, f"{counts[outcome]:,} {label}", class_name=outcome))
    return render_tag("nav", render_tag("fieldset", render_tag("legend", "Show"), filters), render_theme_selector())


def render_theme_selector() -> Html:
    themes = []
    for theme in ("auto", "light", "dark"):
        checked = " checked" if theme == "auto" else ""
        themes.append(render_tag("label", Html(f'<input type="radio" name="theme" id="{theme}"{checked}>'), theme))
    return render_tag("fieldset", render_tag("legend", "Theme"), themes)


def _render_table_head(headings: Iterable[str]) -> Html:
    return render_tag("thead", render_tag("tr", (render_tag("th", heading) for heading in headings)))


def _render_scorecard(scores: Sequence[Score]) -> Html:
    if not scores:
        return Html()
    table = render_tag(
        "table",
        _render_table_head(("topic", *SCORE_COLUMNS, "", "failing suites")),
        render_tag("tbody", map(_render_score_row, scores)),
        render_tag("tfoot", _render_score_row(sum_scores(scores))),
    )
    return render_tag("div", table, class_name="scorecard")


def _render_score_row(score: Score) -> Html:
    count_cells, bar_segments = [], []
    for column, count in score.counts.items():
        count_cells.append(render_tag("td", f"{count:,}", class_name=column if count else "muted"))
        if count:
            bar_segments.append(render_tag("i", class_name=column, style=f"flex: {count}"))
    return render_tag(
        "tr",
        render_tag("th", truncate_text(score.topic), scope="row"),
        count_cells,
        render_tag("td", render_tag("div", bar_segments, class_name="bar")),
        render_tag("td", format_list(list(score.failing_suites), 40), class_name="muted"),
    )


def _render_tokenizer_table(table: TokenizerTable | None) -> Html:
    if table is None:
        return Html()
    headings, *text_rows = table.cells
    rows = []
    for row, texts in zip(table.rows, text_rows, strict=True):
        count_classes = (outcome if row.counts[outcome] else "muted" for outcome in table.outcomes)
        classes = ("", _CLASS_BY_EXIT_STATUS[row.exit_status], *count_classes, "muted")
        cells = (render_tag("td", text, class_name=name) for text, name in zip(texts, classes, strict=True))
        rows.append(render_tag("tr", cells))
    return render_tag(
        "div",
        render_tag("table", _render_table_head(headings), render_tag("tbody", rows)),
        table.truncation_note,
        class_name="scorecard tokenizers",
    )


def _render_sections(report: Report) -> Iterator[Html]:
    """Render one section per tokenizer. Sections, and the checks in each, are in order of decreasing severity."""
    failures = group_failures(report)
    primary_results = [*(failure.result for failure in failures), *(group[0] for group in group_errors(report))]
    expanded_ids = set(map(id, primary_results[:_MAX_EXPANDED_CHECKS]))
    primary_by_duplicate_id = {
        id(result): failure.result for failure in failures for result in failure.duplicate_results
    }
    for failure in failures:  # a check that also reports a new bug is not labeled as a duplicate
        primary_by_duplicate_id.pop(id(failure.result), None)
    checks_by_tokenizer = defaultdict(list)
    case_count = 0
    for result in sorted(report.results, key=lambda result: list(OUTCOME_LABELS).index(result.outcome)):
        if result.kind == "case" and result.findings:
            case_count += 1
        if result.kind == "case" and case_count > _MAX_DETAILED_CASES:
            findings = [render_brief_finding(finding) for finding in result.findings]
        else:
            findings = [render_finding(finding, result) for finding in result.findings]
        check = _render_check(result, findings, id(result) in expanded_ids, primary_by_duplicate_id.get(id(result)))
        checks_by_tokenizer[result.tokenizer].append(check)
    descriptions = {description.tokenizer: description for description in report.tokenizers}
    for name, checks in checks_by_tokenizer.items():
        heading = render_tag("h2", truncate_text(name))
        yield render_tag("section", heading, _render_description(descriptions.get(name)), checks)


def _render_description(description: TokenizerDescription | None) -> Iterator[Html]:
    if description:
        notes = select_notes(replace(description, chat_template=None), verbose=True)
        for text in (summary.format_description(description), *notes):
            yield render_tag("p", text, class_name="muted")
        yield from map(_render_shape_table, description.chat_template or ())


def _render_shape_table(table: Mapping[str, Any]) -> Html:
    """Render the shapes of conversation of one chat template, with a row for each outcome."""
    name = "Chat template" if table["name"] == "default" else truncate_text(f"Chat template {table['name']!r}")
    facts = ["depends on the date" if table["depends_on_date"] else "does not depend on the date"]
    facts += (f"requires {requirement}" for requirement in table["requires"])
    rows = []
    for outcome in ("preserved", "rejected", "dropped", "corrupted"):
        if shapes := [shape for shape, shape_outcome in table["shapes"].items() if shape_outcome == outcome]:
            elements = (render_tag("code", truncate_text(shape)) for shape in shapes)
            rows.append(render_tag("dt", f"{len(shapes)} {outcome}", class_name=outcome))
            rows.append(render_tag("dd", elements, class_name=outcome))
    heading = render_tag("p", render_tag("b", name), f": shapes of conversation. It {' and '.join(facts)}.")
    return render_tag("div", heading, render_tag("dl", rows), class_name="scorecard shapes")


def _render_check(result: Result, findings: Iterable[Html], is_expanded: bool, duplicate_of: Result | None) -> Html:
    promise = render_prose(truncate_text(result.promise, 2000))
    preview = result.reason or next(map(describe_finding, result.findings), "")
    if duplicate_of:
        preview = f"the same bug as {duplicate_of.id}"
    heading = render_tag(
        "summary",
        render_tag("span", OUTCOME_LABELS[result.outcome], class_name="status"),
        render_tag("b", truncate_text(result.id)),
        render_tag("span", truncate_text(preview, 700) or promise, class_name="preview muted"),
    )
    paragraphs = (INTERNAL_ERROR_MESSAGE if result.is_internal_error else "", result.reason)
    return render_tag(
        "details",
        heading,
        render_tag("p", promise) if result.promise else "",
        (render_tag("p", truncate_text(paragraph, 2000)) for paragraph in paragraphs if paragraph),
        (render_tag("p", truncate_text(line), class_name="muted") for line in _format_check_metadata(result)),
        findings,
        class_name=f"check {result.outcome}",
        open=is_expanded,
    )


def _format_check_metadata(result: Result) -> Iterator[str]:
    if result.location and not result.findings:
        yield str(result.location)
    if result.kind == "property":
        yield f"{format_count(result.checked, 'input')} checked"
    if result.unevaluated_keys:
        yield f"the tokenizer has no output for {', '.join(result.unevaluated_keys)}"
