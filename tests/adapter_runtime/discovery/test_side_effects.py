"""A probe changes neither the user's files nor the user's object, whatever the name of the method."""

import gc
import io
import os
import queue
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from tokenizers import Tokenizer

from tests.byte_tokenizer import ByteTokenizer
from tokconform import check


def run_discovery(tokenizer):
    report = check(tokenizer, only="methods-agree", effort="quick")
    assert report["methods-agree"].status in ("passed", "skipped")
    return "\n".join(report.tokenizers[0].notes)


def test_files_are_neither_written_nor_deleted(tmp_path, fixtures):
    model_path, new_path = tmp_path / "model", str(tmp_path / "new")
    model_path.write_text("model")

    class Archive:
        def keep(self, text):
            io.FileIO(new_path, "w").close()

    class FileTokenizer(ByteTokenizer):
        def __init__(self):
            self.backend = Tokenizer.from_file(str(fixtures / "byte-bpe/tokenizer.json"))
            self.archive = Archive()
            self.callback = model_path.unlink

        def encode_long(self, text):  # no probe takes the branch
            if len(text) > 1000 or "\x7f" in text:
                self.archive.keep(text)
            return self.encode(text)

        def tidy(self, text):  # a profile function does not see this call
            return list(map(os.remove, [model_path]))

        def snapshot(self, text):  # native code
            return self.backend.save(new_path)

        def notify(self, text):  # the bytecode does not name the operation
            return self.callback()

        def to_json(self):
            return model_path.write_text("overwritten")

        @classmethod
        def from_json(cls, document):
            return cls()

    assert "side effect: encode_long, tidy, snapshot, notify" in run_discovery(FileTokenizer())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"model": "model"}


def test_attributes_that_cannot_be_copied_are_unaffected(tmp_path):
    class ServiceTokenizer(ByteTokenizer):
        def __init__(self, log, executor):
            self.log, self.executor, self.outbox = log, executor, queue.Queue()
            self.on_finish = partial(log.close)

        def audit(self, text):
            return self.log.write(text)

        def release(self, wait):
            return self.executor.shutdown(wait)

        def enqueue(self, text):
            self.outbox.put(text)
            return self.encode(text)

        def finalize(self):
            return self.on_finish()

        def dispose(self, reason):
            self.on_finish()

    with (tmp_path / "log").open("w") as log, ThreadPoolExecutor() as executor:
        tokenizer = ServiceTokenizer(log, executor)
        run_discovery(tokenizer)
        assert log.tell() == 0
        assert executor.submit(abs, -1).result() == 1
        assert tokenizer.outbox.empty()


def test_shared_tokenizer_is_neither_trained_nor_extended(fixtures):
    backend = Tokenizer.from_file(str(fixtures / "byte-bpe/tokenizer.json"))
    expected = backend.to_str()

    class SharedBackendTokenizer:
        shared_backend = backend

        def encode(self, text):
            return backend.encode(text).ids

        def adapt(self, texts):
            return backend.train_from_iterator(texts)

        def encode_for_model(self, text, max_length):
            self.shared_backend.enable_truncation(max_length)
            return self.encode(text)

        def register_tokens(self, tokens):
            self.shared_backend.add_tokens(tokens)

    run_discovery(SharedBackendTokenizer())
    assert backend.to_str() == expected


@pytest.mark.parametrize("is_nested", [False, True])
def test_finalizer_of_a_copy_does_not_run(tmp_path, is_nested):
    class TemporaryTokenizer(ByteTokenizer):
        def __init__(self, directory):
            self.directory = directory

        def __del__(self):
            shutil.rmtree(self.directory, ignore_errors=True)

    class CountingTokenizer(ByteTokenizer if is_nested else TemporaryTokenizer):
        def __init__(self, directory):
            vars(self).update({"inner": TemporaryTokenizer(directory)} if is_nested else {"directory": directory})

        def measure(self, text):
            return len(self.encode(text))

    (directory := tmp_path / "model").mkdir()
    tokenizer = CountingTokenizer(directory)
    assert "measure (counts tokens)" in run_discovery(tokenizer)
    gc.collect()
    assert directory.exists()
