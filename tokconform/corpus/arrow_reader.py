"""Read Parquet and Arrow, one record batch at a time."""

import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import chain
from typing import IO, Any

lazy import pyarrow.parquet

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.corpus.columns import SAMPLE_ROWS, Layout, Record, select_columns
from tokconform.corpus.files import Corpus
from tokconform.corpus.json_reader import parse_json
from tokconform.corpus.schemas import Schema, detect_schema, is_schema_column

PARQUET, ARROW_FILE, ARROW_STREAM = "Parquet", "Arrow file", "Arrow stream"
_BATCH_ROWS = 256


def read_arrow(name: str, file: IO[bytes], corpus: Corpus, layout: Layout) -> Iterator[Record]:
    """`file` must be seekable, unless `layout.format` is `ARROW_STREAM`."""
    if not find_spec("pyarrow"):
        raise TokconformError(f"reading {name} needs pyarrow. Install it with: pip install pyarrow")
    try:
        if layout.format == PARQUET:
            parquet_file = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
            schema = parquet_file.schema_arrow
            names = list_sampled_columns(schema, corpus)
            sample = next(parquet_file.iter_batches(SAMPLE_ROWS, columns=names, use_threads=False), None)
            columns = select_arrow_columns(name, schema, sample, corpus, layout)
            names = [name for name in schema.names if name in columns]
            batches = parquet_file.iter_batches(_BATCH_ROWS, columns=names, use_threads=False)
        else:
            if layout.format == ARROW_FILE:
                reader = pyarrow.ipc.open_file(file)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                batches = reader = pyarrow.ipc.open_stream(file)
            if (sample := next(batches, None)) is None:
                return
            columns = select_arrow_columns(name, reader.schema, sample, corpus, layout)
            batches = chain([sample], batches)
        yield from read_batches(batches, columns)
    except pyarrow.ArrowException as error:
        raise TokconformError(f"cannot read {name} as {layout.format} ({type(error).__name__}).") from None


def _is_string_type(data_type: Any) -> bool:
    return bool(re.match(r"(dictionary<values=)?(large_)?string", str(data_type)))


def list_sampled_columns(schema: Any, corpus: Corpus) -> list[str]:
    """Return the columns whose first rows `select_arrow_columns` needs."""
    return [
        field.name
        for field in schema
        if is_schema_column(field.name, corpus) or (_is_string_type(field.type) and not corpus.column)
        if schema.names.count(field.name) == 1
    ]


def select_arrow_columns(name: str, schema: Any, sample: Any, corpus: Corpus, layout: Layout) -> list[str] | Schema:
    """Return the schema of a training set, or the text column and any stored ids. `sample` is the first batch."""
    if sample:
        names = [name for name in list_sampled_columns(schema, corpus) if is_schema_column(name, corpus)]
        rows = _convert_to_rows(sample.slice(0, SAMPLE_ROWS), names)
        if training_schema := detect_schema(schema.names, rows, corpus, layout):
            return training_schema
    text_samples: dict[str, list[Any]] = {}
    for field in schema:
        if re.search(r"string|^(dictionary<values=)?(large_)?binary", str(field.type)):
            text_samples[field.name] = []
            is_sampled = sample and not corpus.column and sample.schema.names.count(field.name) == 1
            if is_sampled and _is_string_type(field.type):
                values = _convert_to_list(sample[field.name].slice(0, SAMPLE_ROWS))
                text_samples[field.name] = [value for value in values if isinstance(value, str)]
            elif str(field.type).startswith("struct"):  # its field names indicate whether it contains text
                text_samples[field.name] = [dict.fromkeys(child.name for child in field.type)]
    text_column, stored_column = select_columns(name, schema.names, text_samples, corpus, layout)
    columns = [column for column in (text_column, stored_column) if column]
    layout.uses_encoding = "binary" in str(schema.field(columns[0]).type)
    return columns


def read_batches(batches: Iterable[Any], columns: list[str] | Schema) -> Iterator[Record]:
    row_number = 1
    for batch in batches:
        for start in range(0, batch.num_rows, _BATCH_ROWS):
            rows = batch.slice(start, _BATCH_ROWS)
            ids = [None] * rows.num_rows
            if isinstance(columns, Schema):
                names = [name for name in rows.schema.names if name in columns]
                texts = list(map(columns.serialize_row, _convert_to_rows(rows, names)))
            else:
                texts = _convert_to_list(rows[columns[0]])
                ids = rows[columns[1]].to_pylist() if columns[1:] else ids
            yield from zip(range(row_number, row_number + len(texts)), texts, ids, strict=True)
            row_number += len(texts)


def _convert_to_rows(batch: Any, names: list[str]) -> list[dict[str, Any]]:
    columns = []
    for name in names:
        values, data_type = _convert_to_list(batch[name]), batch[name].type
        columns.append([_decode_json(value, data_type) for value in values] if "json" in str(data_type) else values)
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def _decode_json(value: Any, data_type: Any) -> Any:
    """Parse the values of Arrow's JSON type, in which `datasets` stores fields whose type varies."""
    if isinstance(value, dict):
        return {key: _decode_json(item, data_type[key].type) for key, item in value.items()}
    if isinstance(value, list) and hasattr(data_type, "value_type"):
        return [_decode_json(item, data_type.value_type) for item in value]
    return parse_json(value) if isinstance(value, str) and "json" in str(data_type) else value


def _convert_to_list(array: Any) -> list[Any]:
    """Convert `array` to a list. pyarrow does not validate UTF-8, so an invalid byte is decoded as a surrogate."""
    try:
        return list(array.to_pylist())
    except UnicodeDecodeError:
        if not _is_string_type(array.type):
            raise
        values = array.cast("large_string").cast("large_binary").to_pylist()
        return [value.decode(errors="surrogateescape") if value else value for value in values]
