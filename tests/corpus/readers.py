"""Functions that read a corpus without evaluating a tokenizer."""

from tokconform.corpus.chunks import read_chunks
from tokconform.corpus.files import Corpus
from tokconform.corpus.statistics import CorpusTotals

TEXTS = ["one, é", ' two "2"', "three\u2028\x85 中"]


def read_corpus(path, **options):
    """Return the number and text of each row, and the corpus statistics."""
    corpus, rows, totals = Corpus([str(path)], **options), [], CorpusTotals()
    for chunk in (chunk for file in corpus.list_data_files() for chunk in read_chunks(file, corpus)):
        rows += zip(chunk.row_numbers, chunk.texts, strict=True)
        totals.merge_totals(chunk.read_totals)
    return rows, totals.to_statistics(False)


def read_rows(path, **options):
    """Return the rows, and a mapping from each skip reason to its row count and first row number."""
    rows, statistics = read_corpus(path, **options)
    assert not statistics.unread_files
    return rows, {reason: (count, row.line) for reason, (count, row) in statistics.skipped_rows.items()}


def read_texts(path, **options):
    rows, skipped = read_rows(path, **options)
    assert not skipped
    return [text for _, text in rows]
