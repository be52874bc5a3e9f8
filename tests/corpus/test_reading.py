"""Reading corpus files. Skipped rows are asserted as `{reason: (row_count, first_line)}`."""

import bz2
import codecs
import csv
import gzip
import io
import json
import lzma
import os
import threading
import tracemalloc
import zipfile
from compression import zstd

import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.corpus.readers import TEXTS, read_corpus, read_rows, read_texts
from tokconform.corpus import json_reader
from tokconform.corpus.chunks import read_chunks
from tokconform.corpus.discovery import list_files
from tokconform.corpus.files import Corpus, create_corpus
from tokconform.corpus.long_texts import PART_LENGTH, split_text

FILE_CONTENTS = {
    "a.txt": "".join(f"{text}\n" for text in TEXTS),
    "a.jsonl": "".join(json.dumps({"n": 1, "text": text}, ensure_ascii=False) + "\n" for text in TEXTS),
    "a.json": json.dumps([{"id": f"d{index}", "text": text} for index, text in enumerate(TEXTS)], indent=1) + "\n",
    "minified.json": json.dumps([{"text": text} for text in TEXTS]) + "\n",
    "strings.json": json.dumps(TEXTS) + "\n",
    "strings.jsonl": "".join(json.dumps(text) + "\n" for text in TEXTS),
    "jq.json": "".join(json.dumps({"text": text}, indent=2) + "\n" for text in TEXTS),
    "a.csv": 'n,text\n1,"one, é"\n2," two ""2"""\n3,three\u2028\x85 中\n',
    "b.csv": 'n;text\n1;one, é\n2;" two ""2"""\n3;three\u2028\x85 中\n',
    "A.TSV": 'n\ttext\n1\tone, é\n2\t two "2"\n3\tthree\u2028\x85 中\n',
}
FILE_VARIANTS = {
    "clean": lambda data: data,
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank rows": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "no last newline": lambda data: data[:-1],
    "gzip": lambda data: gzip.compress(codecs.BOM_UTF8 + data),
    "zstd": lambda data: zstd.compress(data[:9]) + zstd.compress(data[9:]),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
}
COMPRESSION_SUFFIXES = {"gzip": ".gz", "zstd": ".zst", "bzip2": ".bz2", "xz": ".xz"}


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("variant", FILE_VARIANTS)
@pytest.mark.parametrize("name", FILE_CONTENTS)
def test_file_variants_yield_identical_texts(tmp_path, name, variant):
    path = write_file(
        tmp_path / (name + COMPRESSION_SUFFIXES.get(variant, "")), FILE_VARIANTS[variant](FILE_CONTENTS[name].encode())
    )
    assert read_texts(path) == TEXTS


@pytest.mark.parametrize("name", FILE_CONTENTS)
def test_format_is_detected_without_extension(tmp_path, name):
    assert read_texts(write_file(tmp_path / "part-00000", FILE_CONTENTS[name])) == TEXTS


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.json"])
def test_json_lines_are_detected_under_any_extension(tmp_path, name):
    assert read_texts(write_file(tmp_path / name, FILE_CONTENTS["a.jsonl"])) == TEXTS


@pytest.mark.parametrize(
    "content",
    [
        "Hello, world\nGoodbye, moon\n",
        '{"a": 1} is an object\nand this is not\n',
        '["Hello", she said]\nand left\n',
        '"Hello"\n"Goodbye"\n',
        "[1] A footnote\n[2] Another\n",
        "cat\tchat\ndog\tchien\n",
        "PAR1 is a receptor\nBZh9 is not\n",
    ],
)
def test_plain_text_that_resembles_another_format_is_text(tmp_path, content):
    assert read_texts(write_file(tmp_path / "train.en", content)) == content.splitlines()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "gb18030"])
@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.json", "a.csv"])
def test_named_encoding_is_used(tmp_path, name, encoding):
    assert read_texts(write_file(tmp_path / name, FILE_CONTENTS[name].encode(encoding)), encoding=encoding) == TEXTS


def test_utf16_txt_is_parsed_as_tsv_when_column_is_set(tmp_path):
    path = write_file(tmp_path / "a.txt", ("\ufeff" + FILE_CONTENTS["A.TSV"]).encode("utf-16-le"))
    assert read_texts(path, column="text", encoding=create_corpus("a", encoding="UTF_16LE").encoding) == TEXTS


def test_invalid_utf16_skips_only_its_row(tmp_path):
    path = write_file(tmp_path / "a.txt", "a\n\ud800b\nc".encode("utf-16", "surrogatepass"))
    assert read_rows(path, encoding="utf-16") == ([(1, "a"), (3, "c")], {"undecodable": (1, 2)})


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("Export of 5 May,,\n,,\nid,text,stars\n1,é,5\n2,b c,4\n", "CSV, header on line 3, column text"),
        ("Reviews\nn,satz\n1,é\n2,b c\n", "CSV, header on line 2, column satz"),
        ("Report, May 2025\n\nid;text;x\n1;é;1,5\n2;b c;2,5\n", "CSV, delimiter ';', header on line 3, column text"),
        ("My export\n\ntext\né\nb c\n", "CSV, header on line 3, column text"),
        ("sep=|\r\nid|text\r\n1|é\r\n2|b c\r\n", "CSV, delimiter '|', column text"),
        (",text,,\r0,é,,\r1,b c,,\r,,,\r", "CSV, column text"),
        ("n,text,stars\n1,é,#N/A\n2,b c,4\n", "CSV, column text"),
        ("id,id,text\na,b,é\nc,d,b c\n", "CSV, column text"),
        ("ref,date,text\nA-1,2025-01-01,é\nA-2,2025-01-02,b c\n", "CSV, column text"),
    ],
)
def test_spreadsheet_layout_is_inferred(tmp_path, content, layout):
    rows, statistics = read_corpus(write_file(tmp_path / "a.csv", content))
    assert ([text for _, text in rows], list(statistics.layouts.values())) == (["é", "b c"], [layout])


def test_comma_in_a_single_column_is_text(tmp_path):
    assert read_texts(write_file(tmp_path / "a.csv", 'text\nyes, we do\n"no, ""b"""\n')) == ["yes, we do", 'no, "b"']


@pytest.mark.parametrize("texts", [['"Hi" she said', "ok"], ['"Open', 'closed"'], ['"Whole"', "b"], ['"', "b"]])
@pytest.mark.parametrize("unquoted_row_count", [0, 3000])
def test_tsv_quotes_are_literal_unless_a_writer_escaped_them(tmp_path, texts, unquoted_row_count):
    texts = ["a plain row of some thirty bytes"] * unquoted_row_count + texts
    literal = "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))
    assert read_texts(write_file(tmp_path / "literal.tsv", literal)) == texts
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        for expected in (texts, [*texts[:-2], "two\nlines", "a\ttab"]):
            pandas.DataFrame({"text": expected}).to_csv(tmp_path / "quoted.tsv", sep="\t", quoting=quoting)
            assert read_texts(tmp_path / "quoted.tsv") == expected


@pytest.mark.parametrize("block_size", [1, 2, 3, 7])
def test_json_array_is_independent_of_block_boundaries(tmp_path, monkeypatch, block_size):
    monkeypatch.setattr(json_reader, "_BLOCK_SIZE", block_size)
    path = write_file(tmp_path / "a.json", '[{"text": "a]"} , 12.5e3,null,\n{"text": "\\u00e9,"}]\n[{"text": "c"}]')
    assert read_rows(path) == ([(1, "a]"), (4, "é,"), (5, "c")], {"malformed": (1, 2), "nulls": (1, 3)})


def test_json_array_is_read_in_bounded_memory(tmp_path):
    path = write_file(tmp_path / "a.json", json.dumps([{"text": "word " * 400}] * 10_000))
    tracemalloc.start()
    try:
        row_count = sum(len(chunk.texts) for chunk in read_chunks(str(path), Corpus(())))
        peak_size = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert row_count == 10_000 and peak_size < path.stat().st_size / 4


def serialize_table(table, format_name):
    sink = io.BytesIO()
    with {"parquet": pq.ParquetWriter, "file": pa.ipc.new_file, "stream": pa.ipc.new_stream}[format_name](
        sink, table.schema
    ) as writer:
        writer.write_table(table)
    return sink.getvalue()


@pytest.mark.parametrize("format_name", ["parquet", "file", "stream"])
@pytest.mark.parametrize("compress", [bytes, zstd.compress])
def test_columnar_format_is_read_from_a_file_and_a_pipe(tmp_path, format_name, compress):
    table = pa.table({"ref": ["a1", "a2", "a3"], "satz": pa.array(TEXTS).dictionary_encode(), "n": [1, 2, 3]})
    content = compress(serialize_table(table, format_name))
    assert read_texts(write_file(tmp_path / "shard", content)) == TEXTS
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write_file, args=(tmp_path / "pipe", content), daemon=True).start()
    assert read_texts(tmp_path / "pipe") == TEXTS


def test_binary_column_is_decoded_with_named_encoding(tmp_path):
    pq.write_table(pa.table({"text": ["é".encode("cp1252")]}), tmp_path / "a.parquet")
    assert read_texts(tmp_path / "a.parquet", encoding="cp1252") == ["é"]


def test_text_column_that_starts_with_nulls_is_not_replaced_by_another(tmp_path):
    rows = [{"source": "the web", "text": None}] * 300 + [{"source": "the web", "text": "a"}]
    _, statistics = read_corpus(write_file(tmp_path / "a.json", json.dumps(rows)))
    assert "It has source, text" in statistics.unread_files[str(tmp_path / "a.json")]


@pytest.mark.parametrize(
    ("name", "data", "rows", "skipped_rows"),
    [
        ("a.txt", b"a\rb\n\n\xff\n \n", [(1, "a\rb"), (4, " ")], {"undecodable": (1, 3)}),
        (
            "a.jsonl",
            b'{"t":"a"}\n{"t":null}\n{}\n{"t":"\\ud800"}\n{"t":"\xff"}\n{"t":\n{"t":1}\n{"t":""}',
            [(1, "a")],
            {"nulls": (3, 2), "undecodable": (2, 4), "malformed": (2, 6)},
        ),
        ("a.jsonl", b'{"t":"a"}\n{"t":[{"content":"b"}]}', [(1, "a")], {"nested": (1, 2)}),
        ("a.jsonl", b'{"t":"a"}\n{"t":"b"}\n' + b"[" * 500_000, [(1, "a"), (2, "b")], {"malformed": (1, 3)}),
        (
            "a.jsonl",
            b'{"t":"a"}\n' + b'{"t":null}\n' * 200 + b'{"u":"b"}',
            [(1, "a")],
            {"nulls": (200, 2), "malformed": (1, 202)},
        ),
        ("a.csv", b'n,t\n1,"a" b\n2,c\n3,"d\n4,e\n5,f\n', [(3, "c")], {"malformed": (4, 2)}),
        (
            "a.csv",
            b'n,t\n1,"a\nb"\n2,\xff\n3,c,d\n4,e\n',
            [(2, "a\nb"), (6, "e")],
            {"undecodable": (1, 4), "malformed": (1, 5)},
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_no_row_is_dropped_silently(tmp_path, name, data, rows, skipped_rows):
    (tmp_path / name).write_bytes(data)
    assert read_rows(tmp_path / name) == (rows, skipped_rows)


def test_parquet_with_nulls_and_bytes_that_are_not_utf8(tmp_path):
    texts = pa.array([b"a", None, b"\xff", b"b"]).view(pa.string())
    pq.write_table(pa.table({"n": [1, 2, 3, 4], "body": texts}), tmp_path / "a.parquet", row_group_size=3)
    assert read_rows(tmp_path / "a.parquet") == ([(1, "a"), (4, "b")], {"nulls": (1, 2), "undecodable": (1, 3)})


def test_directory_entries_are_data_or_ignored(tmp_path):
    data_names = [
        "_extra.txt",
        "a.txt",
        "deep/part-00000",
        "license/b.txt",
        "license_texts.jsonl",
        "notes.md",
        "state.json",
    ]
    ignored_names = [".a.txt.crc", "LICENSE.txt", "README.md", "_SUCCESS", "_delta_log", "prepare.py", "readme_en.txt"]
    for name in data_names + ignored_names:
        write_file(tmp_path / name / ("0.json" if name == "_delta_log" else ""), "a")
    for path in (tmp_path, tmp_path / "*"):
        listing = Corpus([str(path)]).list_files()
        assert listing.data_files == [str(tmp_path / name) for name in data_names]
        assert set(listing.ignored_paths) | {str(tmp_path / ignored_names[0])} == {
            str(tmp_path / name) for name in ignored_names
        }
    assert Corpus([f"{tmp_path}/a*.txt", f"{tmp_path}/deep/../a.txt"]).list_data_files() == [str(tmp_path / "a.txt")]
    assert read_texts(tmp_path / "README.md") == read_texts(tmp_path / "*.py") == ["a"]


def test_symbolic_links_are_followed_once(tmp_path):
    write_file(tmp_path / "data/a.txt", "a")
    write_file(tmp_path / "volume/b.txt", "b")
    links = {"cycle": ".", "linked": "../volume", "same.txt": "a.txt", "dangling.txt": "absent", "loop": "loop"}
    for name, target in links.items():
        (tmp_path / "data" / name).symlink_to(target)
    (tmp_path / "volume/back").symlink_to("../data")
    os.mkfifo(tmp_path / "data/pipe")
    assert read_texts(tmp_path / "data") == ["a", "b"]
    errors = Corpus([str(tmp_path / "data")]).list_files().errors
    assert list(errors) == [str(tmp_path / "data" / name) for name in ("dangling.txt", "loop", "pipe")]


def test_long_text_is_split_losslessly(tmp_path):
    text = "word " * PART_LENGTH + "中" * PART_LENGTH * 2
    assert read_texts(write_file(tmp_path / "a.csv", f"text\n{text}\n")) == [text]
    parts = split_text(text)
    assert "".join(parts) == text and max(map(len, parts)) <= PART_LENGTH and parts[1].startswith(" word")


def create_zip():
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.txt"), "secret")
    return sink.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("a.csv", b"title,body\na,b\n", {}, "to select the text column. It has title, body"),
        ("a.csv", b"title,body\na,b\n", {"column": "text"}, "has no column 'text'. It has title, body"),
        ("a.csv", b"secret,my secret\na,b\n", {}, "pass --column"),
        ("a.csv", b"secret,other\na,b\n", {"column": "text"}, "has no column 'text'"),
        ("a.csv", b"secret,text\na,b\n", {"no_text": True}, "pass --column"),
        ("a.csv", b"secret\nword\n", {}, "a.csv:1: this row may be data"),
        ("a.csv", b"1,secret\n2,word\n", {}, "a.csv:1: this row may be data"),
        ("a.csv", b"1,my secret text\n2,word\n", {}, "a.csv:1: this row may be data"),
        ("a.csv", b"1,secret review\n2,hello there\n", {}, "a.csv:1: this row may be data"),
        ("a.csv", b"secret review\nhello there\n", {}, "a.csv:1: this row may be data"),
        ("a.jsonl", b'{"natural_language": "a secret", "source": "web"}', {}, "pass --column"),
        ("a.jsonl", b'{"meta": {"text": "secret"}, "source": "web"}', {}, "pass --column"),
        ("a.jsonl", b'{"Jane secret": "a"}\n{"John secret": "b"}', {}, "pass --column"),
        ("a.csv", b"text,text\nsecret,b\n", {}, "columns 1 and 2 have the same name"),
        ("a.csv", b"text,n,text\nsecret,1,b\n", {"column": "text"}, "columns 1 and 3 have the same name"),
        ("a.jsonl", b'{"id": "secret", "scores": [1]}', {}, "pass --column"),
        ("a.jsonl", b'{"ref": "secret-1", "n": 1}', {}, "pass --column"),
        ("a.json", b'[{"text": "a"}, {"text": "secret', {}, "JSON value 2 is malformed"),
        ("a.json", b'[{"text": "secret"}', {}, "is malformed, truncated"),
        ("a.txt", "secret".encode("utf-16"), {}, "--corpus-encoding utf-16"),
        ("a.txt", "secret".encode("utf-16-le"), {"encoding": "utf-16"}, "utf-16-le"),
        ("a.txt", "secret".encode("utf-8-sig"), {"encoding": "cp1252"}, "UTF-8 BOM"),
        ("a.txt.gz", gzip.compress(b"secret\n" * 99, mtime=0)[:-9], {}, "corrupt or truncated"),
        ("a.txt.zst", zstd.compress(b"secret\n" * 99)[:-3], {}, "corrupt or truncated"),
        ("a.parquet", b"secret and no more", {}, "as Parquet"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1\n", {}, "git lfs pull"),
        ("a.csv", create_zip(), {}, "is neither text"),
        ("shard", b"secret\0\0\1\2\0\0", {}, "is neither text"),
        ("a.txt", b"secret", {"stored_column": "ids"}, "plain text"),
    ],
)
def test_error_reports_cause_and_omits_row_content(tmp_path, name, data, options, message):
    [error] = read_corpus(write_file(tmp_path / name, data), **options)[1].unread_files.values()
    assert message in error and "secret" not in error


def test_nul_in_cell_is_preserved(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"n,text\n1,a\0b\n")
    assert [chunk.texts for chunk in read_chunks(str(tmp_path / "a.csv"), Corpus(()))] == [["a\0b"]]


def test_name_with_documentation_prefix_is_data(tmp_path):
    for name in ("license_plates.txt", "LICENSE-THIRD-PARTY", "license-mit.txt", "readme_zh.md"):
        (tmp_path / name).touch()
    assert list_files([str(tmp_path)]).data_files == [str(tmp_path / "license_plates.txt")]
    assert list_files([f"{tmp_path}/LICENSE-*"]).data_files == [str(tmp_path / "LICENSE-THIRD-PARTY")]
