"""Call a wrapper's `encode`: infer its options, and detect the padding and truncation that it applies by default."""

from __future__ import annotations

import time
from functools import cached_property
from inspect import Parameter
from itertools import repeat, zip_longest
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import TooLong, Unsupported
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.options import run_with_defaults
from tokconform.adapter_runtime.outputs import Outputs, convert_to_list
from tokconform.adapter_runtime.probes import try_call_on_text
from tokconform.adapter_runtime.wrapper.implicit_padding import Padding
from tokconform.adapter_runtime.wrapper.members import Members, convert_to_outputs, unwrap_single_row

_BOS_EOS_PARAMETERS = ("add_bos", "add_eos", "bos", "eos", "add_bos_token", "add_eos_token")
_LENGTH_OPTIONS = {"padding", "truncation", "max_length"}
_ONE_WORD_TEXT, _THREE_WORD_TEXT = "a", "a a a"
_PROBE_WORD_COUNTS = (40, 160, 320, 640, 1_250, 2_500, 5_000)
_MAX_PROBE_SECONDS = 0.5
_PROBED_OPTIONS: tuple[Options, ...] = (
    {"add_special_tokens": False},
    {"padding": "max_length", "max_length": 19},
    {"truncation": True, "max_length": 4},
)


class EncodeCaller:
    def __init__(self, members: Members) -> None:
        self._members = members
        self._parameters = {
            capability: members.get_parameters(capability) for capability in ("encode", "batch encoding")
        }
        self.original: EncodeCaller | None = None
        """For a copy, the caller of the wrapper from which it was made. Only that one is probed with long texts."""

    @cached_property
    def options(self) -> set[str]:
        """The parameters of `encode` and, if it accepts `**kwargs`, the standard options that have an effect."""
        names = set(self._parameters["encode"])
        if names.intersection(_BOS_EOS_PARAMETERS):
            names.add("add_special_tokens")
        if "**" in names:
            text = "a " * 7
            default_ids = self._probe_ids(text, {})
            for options in _PROBED_OPTIONS:
                if self._probe_ids(text, options) not in (None, default_ids):
                    names.update(options)
        return names

    @cached_property
    def call_method(self) -> EncodeCaller | None:
        """A caller for `__call__`, if that returns the same ids as `encode` and only it can pad or truncate."""
        owner = self._members.owner
        caller = EncodeCaller(Members(owner, {"encode": ["__call__"], "batch encoding": ["__call__"]}))
        if not _LENGTH_OPTIONS & caller._parameters["encode"].keys() or _LENGTH_OPTIONS & self.options:
            return None
        texts = [_ONE_WORD_TEXT, _THREE_WORD_TEXT]
        rows = [self._probe_ids(text, {}) for text in texts]

        def has_same_ids(input: Input, expected: object) -> bool:
            return bool(try_call_on_text(lambda _: caller.run_plain(input)["ids"] == expected, _ONE_WORD_TEXT))

        if not has_same_ids(Input(batch=texts), rows):
            caller = EncodeCaller(Members(owner, {"encode": ["__call__"]}))
        return caller if has_same_ids(Input(_ONE_WORD_TEXT), rows[0]) else None

    def _probe_ids(self, text: str, keywords: Options) -> list[int] | None:
        def encode_text(text: str) -> list[int]:
            result = self._members["encode"](text, **self._required_keywords, **keywords)
            return convert_to_list(unwrap_single_row(convert_to_outputs(result)["ids"]))

        return try_call_on_text(encode_text, text)

    @cached_property
    def _required_keywords(self) -> dict[str, bool]:
        parameters = self._parameters["encode"]
        return {
            name: True
            for name in _BOS_EOS_PARAMETERS
            if name in parameters and parameters[name].default is Parameter.empty
        }

    def _probe_length_limit(self, keywords: Options) -> int:
        """Return the number of ids if two long texts have the same, or else 0. A slow wrapper gets shorter texts."""

        def probe_length(word_count: int) -> tuple[int, bool]:
            start_time = time.process_time()
            ids = self._probe_ids(" ".join("a" * word_count), keywords)
            return len(ids or ()), time.process_time() - start_time > _MAX_PROBE_SECONDS

        for word_count in _PROBE_WORD_COUNTS:
            length, is_slow = probe_length(word_count)
            if is_slow or word_count == _PROBE_WORD_COUNTS[-1]:
                longer_length, is_slow = probe_length(word_count * 6 // 5)
                if is_slow:  # one slow call may only have loaded a model
                    break
        return length if length == longer_length else 0

    @cached_property
    def plain_options(self) -> Options:
        """The options that disable padding and truncation, as strings if the wrapper treats `False` as unset."""
        if self.original:
            return self.original.plain_options
        options: dict[str, Any] = {}
        if "return_tensors" in self.options:
            options["return_tensors"] = None
        if "padding" in self.options:
            options["padding"] = False
            rows = [self._probe_ids(text, {"padding": False}) or [] for text in (_ONE_WORD_TEXT, _THREE_WORD_TEXT)]
            still_pads = len(rows[0]) == len(rows[1]) > 0
            if still_pads and self._probe_ids(_ONE_WORD_TEXT, {"padding": "do_not_pad"}):
                options["padding"] = "do_not_pad"
        if "truncation" in self.options:
            options["truncation"] = False
            still_truncates = self._probe_length_limit(options)
            if still_truncates and self._probe_ids(_ONE_WORD_TEXT, {"truncation": "do_not_truncate"}):
                options["truncation"] = "do_not_truncate"
        return options

    def _infer_padding(self, options: Options) -> Padding | None:
        short_row = self._probe_ids(_ONE_WORD_TEXT, options) or []
        long_row = self._probe_ids(_THREE_WORD_TEXT, options) or []
        return Padding.from_rows(short_row, long_row)

    @cached_property
    def _padding(self) -> Padding | None:
        """The padding that is added to every text regardless of the options."""
        return self._infer_padding(self.plain_options)

    @cached_property
    def _batch_padding(self) -> Padding | None:
        def infer_batch_padding(text: str) -> Padding | None:
            rows = self.call(Input(batch=[text, _THREE_WORD_TEXT], options=self.plain_options))["ids"]
            return Padding.from_rows(*map(convert_to_list, convert_to_list(rows)))

        if self._padding or "padding" in self.options:
            return self._padding
        return try_call_on_text(infer_batch_padding, _ONE_WORD_TEXT)

    @cached_property
    def _truncation_length(self) -> int:
        """The length to which every text is truncated, or 0. A very short result is an unknown token instead."""
        if self.original:
            return self.original._truncation_length
        limit = self._probe_length_limit(self.plain_options)
        is_intentional = _LENGTH_OPTIONS & self.options or limit in self._members.get_attributes().values()
        return limit if limit > 4 and (is_intentional or self._padding) else 0

    @cached_property
    def padding_side(self) -> str:
        can_pad = {"padding", "max_length"} <= self.options
        padding = self._infer_padding({"padding": "max_length", "max_length": 19} if can_pad else {})
        return "left" if padding and padding.is_left else "right"

    @property
    def notes(self) -> list[str]:
        notes = []
        if "add_special_tokens" not in self.options:
            notes.append("encode has no add_special_tokens, so the special tokens are inferred from the empty text")
        if self.call_method:
            notes.append("padding and truncation options are passed to __call__")
        if self._batch_padding:
            padded_inputs = "text" if self._padding else "batch"
            notes.append(f"the wrapper pads every {padded_inputs}, so the padding is removed")
        if self._truncation_length:
            notes.append(f"the wrapper truncates to {self._truncation_length} ids, so longer texts are not checked")
        return notes

    def _build_keywords(self, capability: str, options: Options) -> dict[str, Any] | None:
        """Translate `options` to the keywords of one method. Return None if the method does not accept them all."""
        parameters, keywords = self._parameters[capability], dict(options)
        add_special_tokens = keywords.pop("add_special_tokens", True)
        if "add_special_tokens" in parameters:
            keywords["add_special_tokens"] = add_special_tokens
        elif bos_eos_names := [name for name in _BOS_EOS_PARAMETERS if name in self._parameters["encode"]]:
            defaults = self._required_keywords if add_special_tokens else dict.fromkeys(bos_eos_names, False)
            keywords = defaults | keywords
        elif not add_special_tokens:
            keywords["add_special_tokens"] = False
        if "encode_specials" in parameters:
            keywords.setdefault("encode_specials", True)
        return keywords if "**" in parameters or keywords.keys() <= parameters.keys() else None

    def call(self, input: Input) -> Outputs:
        if input.words is not None:
            raise Unsupported("the tokenizer takes no split words")
        if input.batch is None:
            return self._encode_single_text(input.text, input.pair, self._build_keywords("encode", input.options) or {})
        keywords = self._build_keywords("batch encoding", input.options)
        if "batch encoding" in self._members and input.pairs is None and keywords is not None:
            journal.record_heartbeat()
            result = self._members["batch encoding"](input.batch, **keywords)
            if not isinstance(result, list | tuple):
                return convert_to_outputs(result)
            rows = list(map(convert_to_outputs, result))
        elif input.options.get("padding") in (True, "longest") or input.options.get("return_tensors"):
            raise Unsupported("the wrapper has no batch method that supports padding or return_tensors")
        else:
            keywords = self._build_keywords("encode", input.options) or {}
            rows = [
                self._encode_single_text(text, pair, keywords)
                for text, pair in zip_longest(input.batch, input.pairs or ())
            ]
        return {name: [unwrap_single_row(row[name]) for row in rows] for name in (rows[0] if rows else ["ids"])}

    def _encode_single_text(self, text: str | None, pair: str | None, keywords: Options) -> Outputs:
        if pair is not None:
            name = next((name for name in ("pair", "text_pair") if name in self.options), None)
            if name is None:
                raise Unsupported("the tokenizer takes no pairs")
            keywords = {**keywords, name: pair}
        journal.record_heartbeat()
        return convert_to_outputs(self._members["encode"](text, **keywords))

    def run_plain(self, input: Input) -> Outputs:
        """Return the outputs as lists, without any padding that `input` did not request."""
        outputs = run_with_defaults(self.plain_options, self.call, input)
        if input.options.get("return_tensors"):
            return outputs
        if input.batch is None:
            row = {name: unwrap_single_row(value) for name, value in outputs.items()}
            return self._unpad_rows(input, [row], self._padding)[0]
        columns = {name: convert_to_list(value) for name, value in outputs.items() if hasattr(value, "__iter__")}
        if not (self._truncation_length or self._batch_padding):
            return columns
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        rows = self._unpad_rows(input, rows, self._batch_padding)
        return {name: [row[name] for row in rows] for name in columns}

    def _unpad_rows(self, input: Input, rows: list[Outputs], padding: Padding | None) -> list[Outputs]:
        if padding and not input.options.get("padding"):
            min_lengths = []
            if not self._padding and rows and "attention_mask" not in rows[0]:
                # Only batches are padded, so encoding each row separately shows its unpadded length.
                min_lengths = [len(unwrap_single_row(self.call(row)["ids"])) for row in input.split_rows()]
            rows = list(map(padding.unpad_row, rows, min_lengths or repeat(0)))
        if self._truncation_length and "max_length" not in input.options:
            truncated_texts = {
                text
                for text, row in zip(input.batch or input.texts, rows, strict=False)
                if len(row["ids"]) >= self._truncation_length
            }
            if truncated_texts:
                raise TooLong(f"the wrapper always truncates to {self._truncation_length} ids", truncated_texts)
        return rows
