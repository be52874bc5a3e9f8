"""Call a wrapper's decoding methods."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.ctc import is_ctc_decoder
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.outputs import require_row_per_input
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.wrapper.base import WrapperBase


class WrapperDecoding(WrapperBase):
    fingerprint_decode_options: Options = {"clean_up_tokenization_spaces": False}

    @cached_property
    def plain_decode_options(self) -> Options:  # type: ignore[override]
        """If a CTC decoder has no `group_tokens`, that unsupported option skips the round-trip checks."""
        return {**self.fingerprint_decode_options, **({"group_tokens": False} if is_ctc_decoder(self) else {})}

    @cached_property
    def decode_options(self) -> Collection[str]:
        names = set(self._members.get_parameters("decode"))
        if "decode_specials" in names or ("**" in names and self._accepts_skip_keyword):
            names.add("skip_special_tokens")
        return names

    @cached_property
    def _accepts_skip_keyword(self) -> bool:
        def has_effect(_: str) -> bool:
            ids, decode = list(self.prober.tokens.control_ids)[:3], self._members["decode"]
            return bool(decode(ids, skip_special_tokens=True) != decode(ids, skip_special_tokens=False))

        return bool(try_call_on_text(has_effect, ""))

    def _build_decode_keywords(self, options: Options) -> dict[str, Any]:
        keywords = dict(options)
        if "skip_special_tokens" in self.decode_options:
            keywords = {"skip_special_tokens": False, **options}
        if "decode_specials" in self.decode_options:
            keywords["decode_specials"] = not keywords.pop("skip_special_tokens")
        return keywords

    def decode(self, ids: Sequence[int], **options: Any) -> str:
        return _convert_to_text(self._members["decode"](ids, **self._build_decode_keywords(options)))

    def decode_batch(self, rows: Sequence[Sequence[int]], **options: Any) -> list[str]:
        keywords = self._build_decode_keywords(options)
        parameters = self._members.get_parameters("batch decoding")
        if "batch decoding" in self._members and ("**" in parameters or keywords.keys() <= parameters.keys()):
            texts = require_row_per_input(self._members["batch decoding"](rows, **keywords), rows)
            return list(map(_convert_to_text, texts))
        return super().decode_batch(rows, **options)

    def stream(self, prompt: Sequence[int], ids: Sequence[int]) -> list[str]:
        if prompt:
            raise Unsupported("the wrapper's streaming decoder takes no prompt")
        # Abandon a stream first, to check that it leaves no state that affects the next stream.
        next(self.open_stream(ids), None)
        return list(self.open_stream(ids))

    def open_stream(self, ids: Sequence[int]) -> Iterator[str]:
        if not self._has_streaming_decoder:
            raise Unsupported("the wrapper has no streaming decoder that accepts ids and yields text")
        chunks: Iterable[str] = self._members["streaming decoder"](ids)
        return iter(chunks)

    @cached_property
    def _has_streaming_decoder(self) -> bool:
        """True even if the decoder yields wrong text or none, so that the check fails instead of being skipped."""

        def join_pieces(word: str) -> str:
            return "".join(self._members["streaming decoder"](self.prober.encode_content(word)))

        return try_call_on_text(join_pieces, self.prober.tokens.sample_word) is not None


def _convert_to_text(decoded: str | bytes) -> str:
    return decoded.decode("utf-8", "replace") if isinstance(decoded, bytes) else decoded
