"""Faults in incremental decoding."""

import codecs
import re

import regex
from transformers import GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_gemma, build_gpt2
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.registry import register_fault


class UnflushedStreamTokenizer(TiktokenWrapper):
    def decode_stream(self, ids):
        pending_ids = []
        for token_id in ids:
            pending_ids.append(token_id)
            if not (text := self.decode(pending_ids)).endswith("\ufffd"):
                yield text
                pending_ids = []


@register_fault(
    detected_by="stream-equals-decode",
    is_present=lambda tokenizer: "".join(tokenizer.decode_stream(tokenizer.encode("a \ufffd"))) != "a \ufffd",
)
def build_unflushed_stream(directory):
    """Buffer text that ends in U+FFFD, and never flush the buffer."""
    return build_tiktoken_wrapper(directory, UnflushedStreamTokenizer)


class SharedStreamDecoderTokenizer(TiktokenWrapper):
    def __init__(self, *args):
        super().__init__(*args)
        self.utf8_decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def decode_stream(self, ids):
        for token_id in ids:
            yield self.utf8_decoder.decode(self.model.decode_single_token_bytes(token_id))
        yield self.utf8_decoder.decode(b"", final=True)


def corrupts_interleaved_streams(tokenizer):
    streams = zip(
        tokenizer.decode_stream(tokenizer.encode("ᚠ")), tokenizer.decode_stream(tokenizer.encode("ᚢ")), strict=True
    )
    return "\ufffd" in "".join(map("".join, streams))


@register_fault(detected_by="stream-equals-decode", is_present=corrupts_interleaved_streams)
def build_shared_stream_decoder(directory):
    """Share one UTF-8 decoder between streams, so that an abandoned or concurrent stream corrupts the rest."""
    return build_tiktoken_wrapper(directory, SharedStreamDecoderTokenizer)


class CrlfConversionTokenizer(GPT2Tokenizer):
    def _decode(self, *args, **options):
        return super()._decode(*args, **options).replace("\r\n", "\n")


@register_fault(detected_by="stream-equals-decode")
def build_crlf_conversion(directory):
    """Convert CRLF to LF in `decode` but not in the stream."""
    return build_gpt2(directory, CrlfConversionTokenizer)


class RetractedSpaceTokenizer(TokenizersBackend):
    def _decode(self, *args, **options):
        return re.sub(r"(?<= ) (?=[.,?!])", "", super()._decode(*args, **options))


def retracts_decoded_text(tokenizer):
    ids = tokenizer.encode("a    .", add_special_tokens=False)
    return not tokenizer.decode(ids).startswith(tokenizer.decode(ids[:-1]))


@register_fault(
    detected_by="matches-files",
    is_present=retracts_decoded_text,
    report_url="https://github.com/drumih/turbo-fieldfare/pull/118",
)
def build_retracted_space(directory):
    """Remove an already decoded space when punctuation follows a run of spaces."""
    return build_gemma(directory, RetractedSpaceTokenizer)


class RepeatedGraphemeTokenizer(TiktokenWrapper):
    def decode_stream(self, ids):
        last = ""
        for piece in super().decode_stream(ids):
            clusters = regex.findall(r"\X", last + piece)
            yield piece if clusters[0] == last else last + piece
            last = clusters[-1]


@register_fault(
    detected_by="stream-equals-decode",
    is_present=lambda tokenizer: "".join(tokenizer.decode_stream(tokenizer.encode("e\u0301x"))) != "e\u0301x",
    report_url="https://github.com/ml-explore/mlx-swift-lm/issues/612",
)
def build_repeated_grapheme(directory):
    """Measure new text in grapheme clusters, so that a cluster that grows is emitted again."""
    return build_tiktoken_wrapper(directory, RepeatedGraphemeTokenizer)
