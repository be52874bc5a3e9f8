"""Faults in methods that are found by behavior, and in a tokenizer that has only `encode` and `decode`."""

import codecs
import json
import re
from itertools import accumulate
from pathlib import Path

from transformers import GPT2Tokenizer

from tests.fault_corpus.conforming.further_methods import (
    FeatureRichWrapper,
    MinimalWrapper,
    TextStream,
    build_feature_rich_wrapper,
)
from tests.fault_corpus.conforming.models import build_gpt2
from tests.fault_corpus.conforming.wrappers import SplittingWrapper, build_splitting_wrapper
from tests.fault_corpus.registry import register_fault


def register_faulty_method(method):
    """Register a `MinimalWrapper` that also has `method`."""

    def build(directory):
        return build_feature_rich_wrapper(
            directory, type("FaultyWrapper", (MinimalWrapper,), {method.__name__: method})
        )

    build.__name__, build.__doc__ = f"build_faulty_{method.__name__}", method.__doc__
    register_fault(detected_by="methods-agree")(build)
    return method


@register_faulty_method
def encode_long(self, text):
    """Split a long text at a fixed width, which may be inside a word."""
    chunks = (text[start : start + 3000] for start in range(0, len(text), 3000))
    return [token_id for chunk in chunks for token_id in self._encode_content(chunk)]


@register_faulty_method
def slide_window(self, text, size):
    """Skip one id between adjacent windows."""
    ids = self._encode_content(text)
    return [ids[start : start + size] for start in range(0, len(ids), size + 1)]


@register_faulty_method
def vectorize(self, texts):
    """Drop the incomplete last shard of a large batch."""
    row_count = len(texts) if len(texts) < 100 else len(texts) // 100 * 100
    return [self.encode(text) for text in texts[:row_count]]


@register_faulty_method
def token_length(self, text):
    """Ignore trailing whitespace."""
    return len(self.encode(text.rstrip()))


@register_faulty_method
def count_tokens(self, text):
    """Count words, so that even the probes fail."""
    return len(text.split())


@register_faulty_method
def shorten(self, text, limit):
    """Cut inside a multi-byte character."""
    return self.decode(self._encode_content(text)[:limit])


@register_faulty_method
def encode_truncated(self, text, max_len):
    """Cut off the EOS token."""
    return self.encode(text)[:max_len]


@register_faulty_method
def encode_for_model(self, text, max_len):
    """Leave truncation enabled."""
    self.backend.enable_truncation(max_len - 1)
    return self.encode(text)


@register_faulty_method
def build_context(self, text, budget):
    """Keep the last ids after a start token was added, which removes it."""
    return [self.end_id, *self._encode_content(text)][-budget:]


@register_faulty_method
def encode_with_offsets(self, text):
    """Return offsets in UTF-16 code units."""
    encoding = self.backend.encode(text)
    unit_offsets = [0, *accumulate(len(character.encode("utf-16-le")) // 2 for character in text)]
    return [
        (token_id, unit_offsets[start], unit_offsets[end])
        for token_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)
    ]


@register_faulty_method
def encode_pair(self, first, second):
    """Strip only the second text."""
    return self.encode(first) + self.encode(second.strip())


@register_faulty_method
def encode_rows(self, texts, max_len=None):
    """Drop a token from a row that fits exactly."""
    rows = map(self._encode_content, texts)
    return [row if not max_len or len(row) < max_len else row[: max_len - (len(row) == max_len)] for row in rows]


@register_faulty_method
def iter_decode(self, ids):
    """Decode each id alone."""
    for token_id in ids:
        yield self.decode([token_id])


@register_faulty_method
def render(self, messages):
    """Keep only the latest turns."""
    return "\n".join(f"{message['role']}: {message['content']}" for message in messages[-20:])


class ByteOrderMarkStream(TextStream):
    def __init__(self, tokenizer):
        super().__init__(tokenizer)
        self.utf8_decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")


class ByteOrderMarkWrapper(MinimalWrapper):
    token_bytes = FeatureRichWrapper.token_bytes

    def detokenizer(self):
        return ByteOrderMarkStream(self)


@register_fault(detected_by="methods-agree")
def build_stream_object_that_drops_byte_order_mark(directory):
    """Drop a leading U+FEFF in a stream object."""
    return build_feature_rich_wrapper(directory, ByteOrderMarkWrapper)


class FirstMatchWrapper(MinimalWrapper):
    def __init__(self, document):
        super().__init__(document)
        self.new_ids = {}

    def register_token(self, token):
        self.new_ids.setdefault(token, self.backend.get_vocab_size() + len(self.new_ids))

    def encode(self, text):
        parts = re.split(f"({'|'.join(map(re.escape, self.new_ids)) or '(?!)'})", text)
        rows = ([self.new_ids[part]] if part in self.new_ids else self._encode_content(part) for part in parts)
        return [token_id for row in rows for token_id in row]


@register_fault(detected_by="methods-agree")
def build_first_match_of_registered_tokens(directory):
    """Match the token that was registered first, instead of the longest."""
    return build_feature_rich_wrapper(directory, FirstMatchWrapper)


class CountingTokenizer(GPT2Tokenizer):
    def count_batch(self, texts):
        return [len(self.encode(text)) for text in dict.fromkeys(texts)]


@register_fault(detected_by="methods-agree")
def build_subclass_that_counts_distinct_texts(directory):
    """Skip repeated texts in a method that the subclass adds."""
    return build_gpt2(directory, CountingTokenizer)


class ForgetfulWrapper(MinimalWrapper):
    def save(self, filename):
        Path(filename).write_text(json.dumps(self.backend.to_str()), "utf-8")

    @classmethod
    def load(cls, filename):
        return cls(json.loads(Path(filename).read_text("utf-8")))


@register_fault(detected_by="save-load")
def build_save_that_omits_setting(directory):
    """Omit `adds_eos` from the saved file."""
    return build_feature_rich_wrapper(directory, ForgetfulWrapper, adds_eos=False)


class ModelOnlyWrapper(SplittingWrapper):
    def split_on_added_tokens(self, text):
        return [text]

    def encode_part(self, part):
        words = self.tokenizer.pre_tokenizer.pre_tokenize_str(part)
        return [token.id for word, _ in words for token in self.tokenizer.model.tokenize(word)]


@register_fault(detected_by="matches-files")
def build_wrapper_that_ignores_added_words(directory):
    """Call the model directly, so that no added word is matched."""
    return build_splitting_wrapper(directory, ModelOnlyWrapper)


class FirstMarkerTokenizer:
    """Has only `encode` and `decode`."""

    MARKERS = ("<|user_turn|>", "<|tool_call|>")

    def encode(self, text):
        match = re.search("|".join(map(re.escape, self.MARKERS)), text)
        if not match:
            return list(text.encode())
        return [*text[: match.start()].encode(), 256 + self.MARKERS.index(match[0]), *text[match.end() :].encode()]

    def decode(self, ids):
        pieces = [*(bytes([byte]) for byte in range(256)), *map(str.encode, self.MARKERS)]
        return b"".join(pieces[token_id] for token_id in ids).decode(errors="replace")


@register_fault(detected_by="added-token-atomic")
def build_undeclared_marker_matched_once(directory):
    """Match only the first special token of a text, in a tokenizer that does not declare them."""
    return FirstMarkerTokenizer()


class BatchIgnoringOptionWrapper(MinimalWrapper):
    def encode(self, text, with_bos=False):
        return [self.end_id] * with_bos + super().encode(text)

    def encode_batch(self, texts, with_bos=False):
        return [self.encode(text) for text in texts]


@register_fault(detected_by="methods-agree")
def build_batch_ignoring_option(directory):
    """Accept an option of `encode` in the batch method, and do not forward it."""
    return build_feature_rich_wrapper(directory, BatchIgnoringOptionWrapper)


@register_faulty_method
def tokens_to_text(self, tokens):
    """Replace the space marker, and leave every other byte in its printable form."""
    return "".join(tokens).replace("Ġ", " ")
