"""Rendering of a finding as HTML, with colored tokens and highlighted escape sequences."""

import re
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tokconform.adapter_runtime.findings import Finding
from tokconform.reports.failure import OUTCOME_LABELS
from tokconform.reports.finding_view import PROSE_LABELS, Alignment, Token, build_finding_view
from tokconform.reports.html_elements import Html, render_tag
from tokconform.reports.text import truncate_text
from tokconform.results import Result

_HUE_COUNT = 6
_ESCAPE_OR_SPACE = re.compile(r'\\(?:x\w\w|u\w{4}|U\w{8}|[ntr\\"])| ')
_CODE_SPAN = re.compile(r"`([^`]+)`")
_QUOTED_STRING = re.compile(r'("(?:\\.|[^"\\])*")')


def render_prose(text: str) -> list[str]:
    """Return the segments of `text`, with each span between backticks as a `code` element."""
    segments = _CODE_SPAN.split(text)
    segments[1::2] = [render_tag("code", segment, class_name="inline") for segment in segments[1::2]]
    return segments


def render_brief_finding(finding: Finding) -> Html:
    message = truncate_text(f"{finding.location or ''} {finding.message}")
    return render_tag("p", message, ". The JSON report has the values.")


def render_finding(finding: Finding, result: Result) -> Html:
    view = build_finding_view(finding, result, verbose=True)
    heading = render_tag(
        "p",
        "" if finding.outcome == result.outcome else f"{OUTCOME_LABELS[finding.outcome]}: ",
        render_tag("b", view.message),
        render_tag("span", truncate_text(f" {view.location or ''}"), class_name="muted"),
    )
    rows: list[tuple[str, Iterable[str]]] = [
        (label, value if label in PROSE_LABELS else render_tag("code", _render_value(value)))
        for label, value in view.fields
    ]
    if view.alignment:
        rows += _render_alignment(view.alignment)
    if view.cause:
        rows.append(("cause", [render_tag("code", view.cause), f" ({view.frequency})" if view.frequency else ""]))
    rows += (
        (label, render_prose(text) if label in PROSE_LABELS else render_tag("code", text))
        for label, text in view.advice
    )
    definitions = []
    for label, content in rows:
        definitions += [render_tag("dt", label), render_tag("dd", content)]
    children = [heading, render_tag("dl", definitions)]
    for caption, lines in view.code_blocks:
        children += [render_tag("p", caption, class_name="muted"), render_tag("pre", "\n".join(lines))]
    return render_tag("article", children)


def _render_alignment(alignment: Alignment) -> Iterator[tuple[str, Html]]:
    prefix = render_tag("span", "…", class_name="muted") if alignment.start else ""
    for row in alignment.rows:
        suffix_text = ""
        if not row.total_length:
            suffix_text = "(none)"
        elif row.total_length > alignment.start + len(row.tokens):
            suffix_text = f"… {row.total_length:,} in total"
        suffix = render_tag("span", suffix_text, class_name="muted")
        tokens = map(render_token, row.tokens)
        yield row.label, render_tag("div", prefix, tokens, suffix, class_name=f"tokens {row.label}")
    if alignment.mismatch_index is not None:
        yield "", render_tag("span", f"First mismatch at index {alignment.mismatch_index:,}.", class_name="muted")


@lru_cache(4096)
def render_token(token: Token) -> Html:
    """Render `token` in a color derived from its content, so that equal tokens have the same color."""
    hue = zlib.crc32((token.piece or token.value).encode()) % _HUE_COUNT
    piece = render_tag("code", _highlight_escapes(token.piece[1:-1]) if token.piece else token.value)
    caption = render_tag("small", token.value) if token.piece and token.value else ""
    class_name = f"token hue{hue}"
    if token.is_different:
        class_name += " mismatch"
    return render_tag("span", piece, caption, class_name=class_name)


def _render_value(text: str) -> Iterator[str]:
    for index, segment in enumerate(_QUOTED_STRING.split(text)):
        if index % 2:  # re.split puts the captured strings at the odd indexes
            yield from _highlight_escapes(segment)
        else:
            yield segment


def _highlight_escapes(text: str) -> Iterator[str]:
    """Yield the segments of the quoted string `text`, with each space and escape sequence in a `span`."""
    end = 0
    for match in _ESCAPE_OR_SPACE.finditer(text):
        yield text[end : match.start()]
        if match[0] in ("\\\\", '\\"'):  # these represent visible characters
            yield match[0]
        else:
            yield render_tag("span", match[0], class_name="space" if match[0] == " " else "escape")
        end = match.end()
    yield text[end:]
