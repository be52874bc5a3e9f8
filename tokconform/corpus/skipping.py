"""Describe the rows and files that were not evaluated."""

from collections.abc import Iterator

from tokconform.corpus.files import Corpus
from tokconform.corpus.long_texts import MAX_WHOLE_LENGTH
from tokconform.corpus.statistics import CorpusTotals

SKIP_REASONS = {
    "undecodable": ("not valid {encoding}", "If the file has another encoding, name it with --corpus-encoding."),
    "malformed": ("malformed, or no string in the text column", "Correct the row, or check --column."),
    "nested": (
        "a list or an object",
        "Pass --column to select a column of strings or of conversations, or extract the texts.",
    ),
    "mixed": ("texts and training examples in one corpus", "Check each kind of file separately."),
    "too_long": (f"over {MAX_WHOLE_LENGTH:,} characters, with stored ids", "Split the text."),
    "raised": ("an exception on both sides", "Encode the row with either tokenizer to see the exception."),
    "unsupported": ("unsupported by a tokenizer", "Encode the row with that tokenizer to see its reason."),
    "unjudged": ("too long for a server, or near rows that crashed the tokenizer", "Fix the crash, or split the text."),
}
"""A description and a resolution for each reason to discard a row, except `nulls` and `inapplicable`.

The keys appear in JSON reports, where `unjudged` means that the row was not evaluated.
"""


def describe_unevaluated_rows(totals: CorpusTotals, corpus: Corpus) -> Iterator[str]:
    """Yield a message for the unread files, and one for the skipped rows unless `--max-skipped-rows` covers them."""
    if totals.unread_files:
        message = totals.unread_files[min(totals.unread_files)]
        file_count = len(totals.unread_files)
        yield message if file_count == 1 else f"{file_count:,} files were not evaluated. The first: {message}"
    if 0 < totals.counts["texts"] == totals.counts["inapplicable"] and not any(
        result.has_error for result in totals.results.values()
    ):
        yield "No row was evaluated: none meets the preconditions of the chosen checks. Choose others with --only."
    reasons = [reason for reason in SKIP_REASONS if reason in totals.first_discarded_rows]
    skipped_count, row_count = sum(totals.counts[reason] for reason in reasons), totals.counts["rows"]
    if corpus.can_skip_rows(skipped_count, row_count):
        return
    sentences = [f"Rows not evaluated: {skipped_count:,} of {row_count:,}."]
    for reason in reasons:
        description, resolution = SKIP_REASONS[reason]
        description = description.format(encoding=corpus.encoding.upper() or "UTF-8")
        first_row = totals.first_discarded_rows[reason]
        sentences.append(f"Cause: {description} ({totals.counts[reason]:,}, first at {first_row}). {resolution}")
    sentences.append(f"--max-skipped-rows, now {corpus.max_skipped_rows}, sets how many may be skipped.")
    yield " ".join(sentences)
