"""Methods are found by their behavior, and a probe has no side effect."""

import json
import pickle
import shutil
import socket
import sys
from pathlib import Path

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.further_methods import build_feature_rich_wrapper
from tokconform import check, load


def check_methods(tokenizer):
    report = check(tokenizer, only="methods-agree", effort="quick")
    return report, "\n".join(report.tokenizers[0].notes)


def test_methods_are_classified_by_behavior(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wrapper = build_feature_rich_wrapper(tmp_path)
    size = wrapper.backend.get_vocab_size()
    report, notes = check_methods(wrapper)
    assert report.ok
    for expected in (
        "collate (encodes a batch)",
        "measure (counts tokens)",
        "encode_window(keep_tail=True) (truncates ids)",
        "clip (truncates a text",
        "make_stream.push (creates a streaming decoder)",
        "register_tokens (adds tokens)",
        "saved with dump and loaded with restore",
        "on purpose: encode_for_search, decode_tokens",
        "side effect: remember, forget",
    ):
        assert expected in notes
    assert "encode_query" not in notes
    assert list(tmp_path.iterdir()) == []
    assert wrapper.backend.get_vocab_size() == size
    assert sys.getprofile() is None


def test_probe_reaches_no_socket_and_no_original_state():
    with socket.create_server(("127.0.0.1", 0)) as server:

        class ReportingTokenizer(ByteTokenizer):
            def __init__(self):
                self.history = []

            def announce(self, text):
                with socket.create_connection(server.getsockname()):
                    return self.encode(text)

            def note(self, text):
                self.history.append(text)

            def delete_text(self, text):
                pytest.exit("a method with an unsafe name was called")

        tokenizer = ReportingTokenizer()
        _, notes = check_methods(tokenizer)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "side effect: announce" in notes
    assert tokenizer.history == []


def test_helper_of_encode_is_not_compared():
    class WordTokenizer(ByteTokenizer):
        def encode(self, text):
            return [id for line in text.splitlines(keepends=True) for id in self.encode_text(line)]

        def encode_text(self, line):
            return list(line.splitlines(keepends=True)[0].encode())

    assert check_methods(WordTokenizer())[0]["methods-agree"].status == "skipped"


class PrefixTokenizer(ByteTokenizer):
    """Saves to a prefix, and loads the resulting file into an instance."""

    def __init__(self, suffix=()):
        self.suffix = list(suffix)

    def encode(self, text):
        return super().encode(text) + self.suffix

    def save(self, file_prefix):
        Path(f"{file_prefix}.model").write_text(json.dumps(self.suffix))

    def load(self, model_file):
        self.suffix = json.loads(Path(model_file).read_text())


class DictionaryTokenizer(PrefixTokenizer):
    save = load = None

    def to_dict(self):
        return {"suffix": self.suffix}

    @classmethod
    def from_dict(cls, data):
        return cls(**data)


class BrokenLoadTokenizer(PrefixTokenizer):
    def load(self, model_file):
        self.suffix = pickle.loads(Path(model_file).read_bytes())


@pytest.mark.parametrize(
    ("cls", "expected_status"),
    [(PrefixTokenizer, "passed"), (DictionaryTokenizer, "passed"), (BrokenLoadTokenizer, "failed")],
)
def test_save_and_load_pair_is_found(cls, expected_status):
    assert check(cls([0]), only="save-load", effort="quick")["save-load"].status == expected_status


PORT_SOURCE = """
from pathlib import Path
from tokenizers import Tokenizer

def create(path, replaced):
    backend = Tokenizer.from_str(Path(path).read_text("utf-8"))

    class Port:
        def encode(self, text):
            return backend.encode(text.replace(replaced, " ")).ids

    return Port()
"""


@pytest.mark.parametrize(("replaced", "expected_status"), [("_", "failed"), (",", "skipped")])
def test_opened_file_is_reference_unless_pipeline_differs(replaced, expected_status, tmp_path, fixtures):
    path = shutil.copy(fixtures / "byte-bpe/tokenizer.json", tmp_path / "model.json")
    (tmp_path / "port.py").write_text(PORT_SOURCE)
    adapter = load(f"py:{tmp_path}/port.py:create {path} {replaced}")
    assert check(adapter, only="matches-files", effort="quick")["matches-files"].status == expected_status
