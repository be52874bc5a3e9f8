"""Rendering of a text or a conversation as colored tokens, for the terminal and as HTML."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from tokconform.reports.failure import Segment, build_line
from tokconform.reports.finding_view import Token
from tokconform.reports.html import render_page, render_summary_sentence, render_theme_selector
from tokconform.reports.html_elements import Html, render_tag
from tokconform.reports.html_findings import render_token
from tokconform.reports.text import format_count, truncate_text
from tokconform.runner.tokenization import DisplayToken, Tokenization

_TRAINED_LABEL = "trained"
_SEPARATOR = "\u2502"
_TOKEN_STYLES = tuple(f"color(16) on color({number})" for number in (153, 229, 183, 158, 218, 194))
"""Black on pale colors, which is readable on both light and dark terminals."""


def _describe_counts(tokenization: Tokenization) -> str:
    description = format_count(len(tokenization.tokens), "token")
    if tokenization.mask_note:
        description += f", {sum(token.is_trained for token in tokenization.tokens):,} trained"
    return f"{description}. {tokenization.mask_note}".strip()


def _split_lines(tokens: Sequence[DisplayToken]) -> list[list[DisplayToken]]:
    """Split `tokens` after each newline, and wherever the loss mask changes."""
    lines: list[list[DisplayToken]] = []
    for token in tokens:
        if not lines or lines[-1][-1].ends_line or lines[-1][-1].is_trained != token.is_trained:
            lines.append([])
        lines[-1].append(token)
    return lines


def render_lines(tokenization: Tokenization, width: int, show_ids: bool) -> Iterator[Text]:
    """Yield lines of at most `width` columns. Separators and labels carry all that the colors do."""
    label_width = len(_TRAINED_LABEL) + 1 if tokenization.mask_note else 0
    for tokens in _split_lines(tokenization.tokens):
        label = _TRAINED_LABEL if tokens[0].is_trained else ""
        for cells in _wrap_cells(tokens, width - label_width - 1, show_ids):
            text_segments: list[Segment] = [(label.ljust(label_width), "bold green"), (_SEPARATOR, "dim")]
            id_text = " " * label_width + _SEPARATOR
            for index, (token, cell_width) in enumerate(cells):
                style = _TOKEN_STYLES[index % len(_TOKEN_STYLES)] + (" bold underline" if token.is_trained else "")
                text_segments += (token.text, style), (" " * (cell_width - cell_len(token.text)) + _SEPARATOR, "dim")
                id_text += f"{token.id:<{cell_width}}{_SEPARATOR}"
            yield build_line(*text_segments)
            if show_ids:
                yield build_line((id_text, "dim"))
    yield build_line()
    yield build_line(_describe_counts(tokenization))
    yield from (build_line((truncate_text(finding, 700), "bold")) for finding in tokenization.findings)


def _wrap_cells(tokens: Sequence[DisplayToken], width: int, show_ids: bool) -> Iterator[list[tuple[DisplayToken, int]]]:
    """Yield rows of tokens that fit in `width` columns, each with the width of its cell."""
    cells: list[tuple[DisplayToken, int]] = []
    row_width = 0
    for token in tokens:
        cell_width = max(cell_len(token.text), len(str(token.id)) if show_ids else 0)
        if cells and row_width + cell_width + 1 > width:
            yield cells
            cells, row_width = [], 0
        cells.append((token, cell_width))
        row_width += cell_width + 1
    yield cells


def render_html(tokenization: Tokenization) -> str:
    name = truncate_text(tokenization.tokenizer)
    description = render_tag("p", _describe_counts(tokenization), class_name="muted")
    id_toggle = render_tag("label", Html('<input type="checkbox" id="ids" checked>'), "ids")
    controls = render_tag("fieldset", render_tag("legend", "Show"), id_toggle), render_theme_selector()
    lines = []
    for tokens in _split_lines(tokenization.tokens):
        label = _TRAINED_LABEL if tokens[0].is_trained else ""
        elements = (render_token(Token(str(token.id), f'"{token.text}"', is_different=False)) for token in tokens)
        label_element = render_tag("b", label) if tokenization.mask_note else ""
        lines.append(render_tag("div", label_element, render_tag("div", elements), class_name=f"line {label}".strip()))
    findings = [render_summary_sentence(truncate_text(finding, 700)) for finding in tokenization.findings]
    header = render_tag("header", render_tag("h1", name), description, findings)
    return render_page(name, header, render_tag("nav", controls), render_tag("main", lines, class_name="tokenization"))
