"""Corpus statistics, as summary sentences and as JSON data."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from typing import Any

from tokconform.corpus.skipping import SKIP_REASONS
from tokconform.reports.text import format_count, format_list
from tokconform.results import CauseRows, CorpusStatistics, LengthStatistics, TokenCounts

_DISCARD_DESCRIPTIONS = {
    "nulls": "null or blank",
    "inapplicable": "outside the preconditions of the selected checks",
    **{key: description.format(encoding="in the corpus's encoding") for key, (description, _) in SKIP_REASONS.items()},
}
_DISCARD_LABELS = {"nulls": "No text", "inapplicable": "Not applicable"}
_MAX_LAYOUTS = 10
_MAX_MEASURED_FILES = 5
_MAX_FIRST_ROWS = 5
_PERCENTILES = (50, 90, 95, 99, 100)
_MIN_BIN_LIMIT = 64
_BAR_WIDTH = 20
HISTOGRAM_PREFIX = "Up to "


def describe_corpus(corpus: CorpusStatistics) -> Iterator[str]:
    noun = "row" if corpus.is_training_set else "text"
    if corpus.differing is None:
        yield f"The corpus has {format_count(corpus.texts, noun)}."
    else:
        percentage = _format_percentage(corpus.differing, corpus.texts)
        yield f"{noun.title()}s whose ids differ: {corpus.differing:,} of {corpus.texts:,} ({percentage})."
        if corpus.token_counts or not corpus.is_training_set:
            yield _describe_token_change(*corpus.tokens)
    has_several_tokenizers = len({*corpus.lengths, *(cause.tokenizer for cause in corpus.causes)}) > 1
    for cause in _list_row_causes(corpus):
        yield _describe_cause(f" ({cause.tokenizer})" if has_several_tokenizers else "", cause, corpus.texts)
    for name, lengths in corpus.lengths.items():
        yield from _describe_lengths(f" ({name})" if has_several_tokenizers else "", lengths)
    for name, counts_by_file in corpus.token_counts.items():
        yield _describe_encoding(name if len(corpus.token_counts) > 1 else "", counts_by_file)
    for reason, (row_count, first_row) in corpus.skipped_rows.items():
        label = _DISCARD_LABELS.get(reason, "Not evaluated")
        yield f"{label}: {format_count(row_count, 'row')} ({_DISCARD_DESCRIPTIONS[reason]}). The first is {first_row}."
    if corpus.split_text_count:
        yield f"Evaluated in segments, to limit memory use: {format_count(corpus.split_text_count, 'very long text')}."
    files_by_layout: dict[str, list[str]] = {}
    for file, layout in corpus.layouts.items():
        files_by_layout.setdefault(layout, []).append(file)
    for layout, files in list(files_by_layout.items())[:_MAX_LAYOUTS]:
        yield f"Read as {layout}: {format_list(files, 200)}."
    if len(files_by_layout) > _MAX_LAYOUTS:
        yield "--json lists the formats of the remaining files."
    if len(corpus.unread_files) > 1:  # the error message names only the first file
        yield f"Not read completely: {format_list(list(corpus.unread_files), 400)}."
    if corpus.ignored_paths:
        yield f"Ignored as non-data files: {format_list(list(corpus.ignored_paths), 400)}."


def _list_row_causes(corpus: CorpusStatistics) -> list[CauseRows]:
    return [cause for cause in corpus.causes if corpus.is_training_set and cause.status != "error"]


def _get_first_rows(cause: CauseRows) -> list[tuple[str, int]]:
    return list(islice(((file, row) for file, rows in cause.rows.items() for row in rows), _MAX_FIRST_ROWS))


def _describe_cause(label: str, cause: CauseRows, row_count: int) -> str:
    groups = groupby(_get_first_rows(cause), key=lambda location: location[0])
    locations = "; ".join(f"{file}: {', '.join(str(row) for _, row in rows)}" for file, rows in groups)
    frequency = f"{format_count(cause.count, 'row')} ({_format_percentage(cause.count, row_count)})"
    return f"{cause.status} {cause.check} [{cause.cause}]{label}: {frequency}, first in {locations}."


def _serialize_lengths(lengths: LengthStatistics) -> dict[str, Any]:
    """The histogram has a bin for each power of two, with what a limit of that length would truncate."""
    counts = lengths.counts_by_length
    sequence_count, percentiles, cumulative_count = sum(counts.values()), dict[str, int](), 0
    for length, count in counts.items():
        cumulative_count += count
        for percentile in _PERCENTILES:
            if 100 * cumulative_count >= percentile * sequence_count:
                percentiles.setdefault(str(percentile), length)
    counts_by_limit: Counter[int] = Counter()
    for length, count in counts.items():
        counts_by_limit[max(1 << (length - 1).bit_length(), _MIN_BIN_LIMIT)] += count
    limits = [
        1 << exponent for exponent in range(min(counts_by_limit).bit_length() - 1, max(counts_by_limit).bit_length())
    ]
    return {
        "sequences": sequence_count,
        "tokens": sum(length * count for length, count in counts.items()),
        "trained_tokens": lengths.trained_count,
        "max_length": lengths.max_length,
        "percentiles": percentiles,
        "histogram": [
            {
                "limit": limit,
                "sequences": counts_by_limit[limit],
                "truncated_sequences": sum(count for length, count in counts.items() if length > limit),
                "truncated_tokens": sum((length - limit) * count for length, count in counts.items() if length > limit),
            }
            for limit in limits
        ],
    }


def _describe_lengths(label: str, lengths: LengthStatistics) -> Iterator[str]:
    data = _serialize_lengths(lengths)
    token_count, sequence_count = data["tokens"], data["sequences"]
    yield (
        f"Tokens{label}: {token_count:,} in {format_count(sequence_count, 'sequence')}, "
        f"of which {lengths.trained_count:,} ({_format_percentage(lengths.trained_count, token_count)}) are trained."
    )
    percentiles = ", ".join(
        f"{'max' if name == '100' else f'p{name}'} {length:,}" for name, length in data["percentiles"].items()
    )
    limit = "The model declares no limit; --max-length sets one."
    if lengths.max_length:
        limit = f"The limit is {lengths.max_length:,} ({lengths.max_length_origin})."
    yield f"Lengths: {percentiles}. {limit}"
    max_count = max(entry["sequences"] for entry in data["histogram"])
    for entry in data["histogram"]:
        bar = "\u2588" * math.ceil(_BAR_WIDTH * entry["sequences"] / max_count)
        truncated = "nothing"
        if count := entry["truncated_sequences"]:
            share = _format_percentage(entry["truncated_tokens"], token_count)
            truncated = f"{count:,} ({_format_percentage(count, sequence_count)}), and {share} of the tokens"
        count_text = f"{entry['sequences']:>{len(f'{max_count:,}')},}"
        bin_label = f"{HISTOGRAM_PREFIX}{entry['limit']:>7,}"
        yield f"{bin_label}: {bar:<{_BAR_WIDTH}} {count_text}; that limit truncates {truncated}."


def _describe_token_change(old_count: int, new_count: int) -> str:
    sign = "-" if new_count < old_count else "+"
    change = _format_percentage(abs(new_count - old_count), old_count)
    return f"Tokens: {old_count:,} old, {new_count:,} new ({sign}{change})."


def _describe_encoding(tokenizer_name: str, counts_by_file: Mapping[str, TokenCounts]) -> str:
    """Return the rates of the whole corpus, and of the files that the tokenizer encodes worst."""

    def format_rates(counts: TokenCounts) -> str:
        unknown_rate = _format_percentage(counts.unknown_count, counts.token_count)
        return f"{unknown_rate} unknown tokens, {counts.bytes_per_token:.2f} bytes per token"

    label = f"Encoding ({tokenizer_name})" if tokenizer_name else "Encoding"
    sentence = f"{label}: {format_rates(sum(counts_by_file.values(), TokenCounts()))}."
    if len(counts_by_file) == 1:
        return sentence
    ranking = sorted(counts_by_file.items(), key=lambda item: (-item[1].unknown_rate, item[1].bytes_per_token))
    details = "; ".join(f"{file}: {format_rates(counts)}" for file, counts in ranking[:_MAX_MEASURED_FILES])
    return f"{sentence} By file, worst first: {details}."


def _format_percentage(count: int, total: int) -> str:
    """Format `count / total` as a percentage. A nonzero `count` is never rounded to 0%."""
    percent = 100 * count / max(total, 1)
    if 0 < percent < 0.01:
        return "under 0.01%"
    return f"{percent:.2f}".rstrip("0").rstrip(".") + "%"


def _serialize_counts(counts: TokenCounts) -> dict[str, float]:
    return {
        "bytes": counts.byte_count,
        "tokens": counts.token_count,
        "unknown_tokens": counts.unknown_count,
        "unknown_rate": counts.unknown_rate,
        "bytes_per_token": counts.bytes_per_token,
    }


def serialize_statistics(corpus: CorpusStatistics) -> dict[str, Any]:
    data: dict[str, Any] = {"texts": corpus.texts}
    if corpus.differing is not None:
        data["differing"] = corpus.differing
        data["tokens"] = dict(zip(("old", "new"), corpus.tokens, strict=True))
        data["unknown_tokens"] = dict(zip(("old", "new"), corpus.unknown, strict=True))
    data |= dict.fromkeys(_DISCARD_DESCRIPTIONS, 0)
    first_rows = {}
    for reason, (row_count, first_row) in corpus.skipped_rows.items():
        data[reason] = row_count
        first_rows[reason] = {"file": first_row.path, "row": first_row.line}
    if corpus.is_training_set:
        data["causes"] = [
            {
                "tokenizer": cause.tokenizer,
                "check": cause.check,
                "cause": cause.cause,
                "status": cause.status,
                "count": cause.count,
                "share": cause.count / corpus.texts,
                "first": [{"file": file, "row": row} for file, row in _get_first_rows(cause)],
            }
            for cause in _list_row_causes(corpus)
        ]
        data["lengths"] = [{"tokenizer": name, **_serialize_lengths(item)} for name, item in corpus.lengths.items()]
    return {
        **data,
        "cut": corpus.split_text_count,
        "first": first_rows,
        "encodings": [
            {
                "tokenizer": name,
                **_serialize_counts(sum(counts_by_file.values(), TokenCounts())),
                "files": {file: _serialize_counts(counts) for file, counts in counts_by_file.items()},
            }
            for name, counts_by_file in corpus.token_counts.items()
        ],
        "files": corpus.layouts,
        "unread_files": corpus.unread_files,
        "ignored": list(corpus.ignored_paths),
    }
