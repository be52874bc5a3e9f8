"""Faults that depend on random numbers or thread scheduling."""

from transformers import TokenizersBackend

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.models import build_roberta
from tests.fault_corpus.fixture_files import edit_json, load_backend_fixture
from tests.fault_corpus.registry import register_fault


@register_fault(detected_by="stateless", min_reproduction_probability=0.05)
def build_high_dropout(directory):
    """Leave a BPE dropout of 0.05 in tokenizer.json."""
    return load_backend_fixture("byte-bpe", directory, lambda spec: spec["model"].update(dropout=0.05))


@register_fault(
    detected_by="batch-equals-single",
    is_present=lambda tokenizer: len({tuple(tokenizer.encode("the other readers " * 200)) for _ in range(20)}) > 1,
    # The worst case is a text with a single merge, which failed in 34 of 12,811 runs (0.0027).
    min_reproduction_probability=0.001,
)
def build_low_dropout(directory):
    """Leave a BPE dropout of 0.001 in tokenizer.json."""
    build_roberta(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["model"]["dropout"] = 0.001
    return TokenizersBackend.from_pretrained(directory)


class SharedBufferTokenizer(ByteTokenizer):
    def encode(self, text):
        self.buffer = []
        for character in text:
            self.buffer.extend(character.encode())
        return list(self.buffer)


@register_fault(detected_by="thread-safe", min_reproduction_probability=0.5)
def build_shared_buffer(directory):
    """Accumulate the ids in an instance attribute, which concurrent calls overwrite."""
    return SharedBufferTokenizer()
