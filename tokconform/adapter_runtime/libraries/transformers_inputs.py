"""The adapter for a transformers class that overrides `__call__`, to take other inputs or to have other defaults."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import transformers

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported, describe_error
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.interface.calls import CallBuilder, InputFormat
from tokconform.adapter_runtime.interface.extensions import DerivedValue, EntryPoint, Topic
from tokconform.adapter_runtime.libraries.transformers import TransformersAdapter
from tokconform.adapter_runtime.libraries.transformers_fields import list_field_arguments, read_field_settings
from tokconform.adapter_runtime.outputs import PER_TOKEN_OUTPUTS, Outputs, convert_to_plain_data
from tokconform.adapter_runtime.signatures import get_parameters
from tokconform.adapter_runtime.word_data import generate_word_values

_STANDARD_PARAMETERS = frozenset(get_parameters(transformers.PreTrainedTokenizerBase.__call__))
_PLAIN_OPTIONS = {
    **dict.fromkeys(("padding", "truncation"), False),
    **dict.fromkeys(("max_length", "pad_to_multiple_of", "return_tensors"), None),
}
_SAMPLE_WORDS = ["a", "b", "a"]
_LONG_TEXT = "a " * 10_000
_HOOK_HINT = (
    "Write a function build_call(words) that returns the keyword arguments for a list of words. Define it as a method "
    "of the mixin, or return tokconform.load(tokenizer).declare_call(build_call) from a py: spec"
)


class CustomCallAdapter(TransformersAdapter):
    """Passes a text as the only word of a row, or as the question about an empty table, if the class needs that."""

    _build_call: CallBuilder | None = None

    def declare_call(self, build_call: CallBuilder) -> Adapter:
        adapter = type(self)(self.wrapped, self._args)
        adapter._build_call, adapter.declared_normalizer = build_call, self.declared_normalizer
        return adapter

    def around(self, wrapped: Any) -> Adapter:
        return self._share_call(super().around(wrapped))

    def restore(self, directory: str, **args: Any) -> Adapter:
        return self._share_call(super().restore(directory, **args))

    def _share_call(self, copy: Adapter) -> Adapter:
        """Make `copy` build the same calls. Probing it instead would change its state and hide its bugs."""
        if type(copy.wrapped).__call__ is type(self.wrapped).__call__:  # a replay removes the user's overrides
            names = ("_build_call", "input_format", "options", "plain_options")
            vars(copy).update({name: getattr(self, name) for name in names})
        return copy

    # Discovery

    @cached_property
    def options(self) -> Collection[str]:
        return set(filter(self._accepts_keyword, super().options))

    def _accepts_keyword(self, name: str) -> bool:
        return name in self._call_signatures[0] or "**" in self._call_signatures[0]

    @cached_property
    def _call_signatures(self) -> list[dict[str, inspect.Parameter]]:
        """The parameters of `__call__`, and of each method that it overrides."""
        methods = [vars(cls)["__call__"] for cls in type(self.wrapped).__mro__ if "__call__" in vars(cls)]
        start = len(methods) - 1 - methods[::-1].index(methods[0])  # a replay restores the method of a base class
        return list(map(get_parameters, methods[start:]))

    @cached_property
    def input_format(self) -> InputFormat:
        """The first of the candidate formats with which a sample encodes to one row."""
        names = [name for signature in self._call_signatures for name in signature if name not in _STANDARD_PARAMETERS]
        if not (names or self._build_call) or "entity_spans" in names:
            return InputFormat()
        errors = []
        with ExceptionCapture() as capture:
            for candidate in self._list_candidate_formats(names):
                sample = Input(words=_SAMPLE_WORDS) if candidate.word_parameters else Input("a")
                if error := self._probe_call(candidate, sample):
                    errors.append(error)
                    continue
                has_no_pairs = isinstance(self._probe_call(candidate, Input("a", "b")), TypeError | Unsupported)
                return replace(candidate, takes_pairs=not has_no_pairs)
        if self._build_call:
            error = capture.error or errors[0]
            return InputFormat(problem=f"the call from build_call({_SAMPLE_WORDS}) raised {describe_error(error)}")
        error = self._probe_call(InputFormat(), Input("a")) or errors[0]
        cause = f"{self.type_name} takes no plain text ({describe_error(error)}), and its inputs were not discovered"
        return InputFormat(problem=f"{cause}. {_HOOK_HINT}")

    def _list_candidate_formats(self, names: Sequence[str]) -> list[InputFormat]:
        if self._build_call:
            (_, first), *others = self._build_call(_SAMPLE_WORDS).items()
            if isinstance(first, str):
                return [InputFormat()]
            per_word = tuple(name for name, value in others if isinstance(value, list) and len(value) == len(first))
            return [InputFormat("words", per_word, per_word)]
        if "table" in names:
            ids = self.wrapped.convert_tokens_to_ids(self.wrapped.tokenize("?"))
            return [
                InputFormat("table", empty_cell_id=next((id for id in ids if id in self.wrapped.all_special_ids), None))
            ]
        per_word = tuple(dict.fromkeys(filter(self._may_take_word_values, names)))
        unlabelled = tuple(name for name in per_word if "label" not in name)
        candidates = [InputFormat("words", per_word, unlabelled), InputFormat("words", per_word, per_word)]
        if self._probe_call(InputFormat(), Input("a")):
            return candidates
        if not per_word:
            return [InputFormat()]
        with ExceptionCapture():  # a class that takes texts must show that it returns a field for those parameters
            sample = self._call_with_format(InputFormat("text", per_word, per_word), Input(words=_SAMPLE_WORDS), ())
            if sample.keys() - {"ids", "length", *PER_TOKEN_OUTPUTS}:
                return [candidates[0], InputFormat("text", per_word, unlabelled), InputFormat()]
        return [candidates[0], InputFormat()]

    def _may_take_word_values(self, name: str) -> bool:
        """Return whether `name` is a plural or a box, is not the first parameter, and has no default but None."""
        for parameters in self._call_signatures:
            if name in parameters:
                is_unset = parameters[name].default in (None, inspect.Parameter.empty)
                is_flag = name.startswith(("return_", "add_", "use_", "max_", "num_"))
                return is_unset and name.endswith(("s", "box")) and not is_flag and name != next(iter(parameters))
        return False

    def _probe_call(self, input_format: InputFormat, input: Input) -> BaseException | None:
        """Return the exception that encoding `input` raises, or a ValueError if the result is not one row."""
        with ExceptionCapture() as capture:
            ids = convert_to_plain_data(self._call_with_format(input_format, input, ())["ids"])
            if len(ids) > 1 and isinstance(ids[0], list):
                return ValueError("a list of words is encoded as a batch")
        return capture.error

    @cached_property
    def plain_options(self) -> Options:  # type: ignore[override]
        """The options that disable padding, truncation and tensors, if the class enables any of them by default."""
        methods = (vars(cls).get("__call__") for cls in type(self.wrapped).__mro__)
        if all(getattr(method, "__module__", "").startswith("transformers.") for method in methods if method):
            return {}
        options = {name: value for name, value in _PLAIN_OPTIONS.items() if name in self.options}
        for input in (Input("a"), Input(batch=["a", _LONG_TEXT])):
            plain_ids = default_ids = None
            with ExceptionCapture():
                plain_ids = self.call(input.with_options(**options))["ids"]
                default_ids = self.call(input)["ids"]
            if isinstance(plain_ids, list) and not (isinstance(default_ids, list) and default_ids == plain_ids):
                return options
        return {}

    @property
    def follows_transformers_options(self) -> bool:  # type: ignore[override]
        return not self.plain_options

    @property
    def notes(self) -> Sequence[str]:
        notes, input_format = list(super().notes), self.input_format
        if input_format.word_parameters:
            notes.append(f"it takes words with {', '.join(input_format.word_parameters)}")
        if input_format.first_argument != "text":
            role = "one word" if input_format.first_argument == "words" else "the question about an empty table"
            notes.append(f"a plain text was passed as {role}")
        if self.plain_options:
            notes.append("it pads, truncates or returns tensors by default, which the checks disabled")
        return notes

    def get_field_settings(self) -> Options:
        return read_field_settings(self.wrapped)

    def list_field_arguments(self) -> Sequence[Options]:
        settings, defaults = self.get_field_settings(), {}
        for cls in type(self.wrapped).__mro__:
            defaults.update({name: value.default for name, value in get_parameters(vars(cls).get("__init__")).items()})
        # A subclass may fix a setting at another value than the default.
        changed_names = {name for name, default in defaults.items() if settings.get(name) != default}
        return list_field_arguments(settings, defaults.keys() - filter(self._is_set_by_constructor, changed_names))

    # Calls

    @cached_property
    def text_adapter(self) -> Adapter | None:
        if self._build_call or "table" in self.options or not (self._is_text_converted or self.plain_options):
            return None
        return None if self._probe_call(InputFormat(), Input("a")) else TransformersAdapter(self.wrapped, self._args)

    def build_word_data(self, words: Sequence[str], row_index: int) -> dict[str, list[Any]]:
        arguments = self._build_arguments(self.input_format.word_parameters, words, row_index)
        return {name: arguments[name] for name in self.input_format.word_parameters}

    def _build_arguments(self, names: Sequence[str], words: Sequence[str], row_index: int) -> dict[str, Any]:
        """Return the keyword arguments for one row. The first is passed by position."""
        if self._build_call:
            return dict(self._build_call(list(words)))
        tags = list(islice(getattr(self.wrapped, "tags_dict", ()), 1000))
        return {"text": words} | {name: generate_word_values(name, len(words), row_index, tags) for name in names}

    @property
    def _is_text_converted(self) -> bool:
        return self.input_format.first_argument != "text" or bool(self._build_call or self._has_entity_task)

    @property
    def _has_entity_task(self) -> bool:
        return "entity_spans" in self.options and bool(getattr(self.wrapped, "task", None))

    def encode(self, text: str, **options: Any) -> list[int]:
        if not self._is_text_converted:
            return super().encode(text, **options)
        return list(self.run_plain(Input(text, options.pop("text_pair", None), options=options))["ids"])

    def encode_batch(self, texts: Sequence[str], **options: Any) -> list[list[int]]:
        if not self._is_text_converted:
            return super().encode_batch(texts, **options)
        return self.run_plain(Input(batch=list(texts), options=options))["ids"] if texts else []

    def _remove_task(self) -> Adapter:
        """Return a view of the tokenizer that takes a text without the entity spans that its task requires."""
        view = object.__new__(type(self.wrapped))
        vars(view).update(vars(self.wrapped), task=None)
        return self.around(view)

    def tokenize(self, text: str) -> list[str]:
        return self._remove_task().tokenize(text) if self._has_entity_task else super().tokenize(text)

    @cached_property
    def entry_points(self) -> Sequence[EntryPoint]:
        return self._remove_task().entry_points if self._has_entity_task else super().entry_points

    def call(self, input: Input, outputs: Collection[str] = ()) -> Outputs:
        uses_task = "task" in input.tokenizer_args or "entity_spans" in input.options or "entities" in input.options
        if self._has_entity_task and not uses_task:
            return self._remove_task().call(input, outputs)
        return self._call_with_format(self.input_format, input, outputs)

    def _get_output_flags(self, outputs: Collection[str], options: Options) -> dict[str, bool]:
        flags = super()._get_output_flags(outputs, options)
        return {name: flag for name, flag in flags.items() if self._accepts_keyword(name)}

    def _call_with_format(self, input_format: InputFormat, input: Input, outputs: Collection[str]) -> Outputs:
        if not input.sequences:  # it has only a target
            return super().call(input, outputs)
        if input_format.first_argument == "table":
            return self._call_with_table(input, outputs)
        if len(input.sequences) == 2 and not input_format.takes_pairs:
            raise Unsupported("the tokenizer takes no pairs")
        if input_format.first_argument == "words" or self._build_call:
            return self._call_with_words(input_format, input, outputs)
        if input.is_split_into_words and len(input.sequences) == 1 and input_format.word_parameters:
            data = self._build_keywords(input_format, input)[1]
            input = input.with_fields(options={**data, **input.options})
        return super().call(input, outputs)

    def _build_keywords(self, input_format: InputFormat, input: Input) -> tuple[Any, dict[str, Any]]:
        """Return the argument for the last sequence of `input`, and the keyword arguments that it requires."""
        rows = []
        for index, row in enumerate(input.split_rows()):
            words = [last] if isinstance(last := row.sequences[-1], str) else last
            rows.append(self._build_arguments(input_format.required_parameters, words, index))
        first_name, *_ = arguments = rows[0]
        if input.row_count is not None:
            names = (first_name, *input_format.required_parameters)
            arguments = arguments | {name: [row[name] for row in rows] for name in names}
        return arguments.pop(first_name), arguments

    def _call_with_words(self, input_format: InputFormat, input: Input, outputs: Collection[str]) -> Outputs:
        """Encode words, a question and words, or a text with the arguments from `build_call`."""
        is_pair, takes_words = len(input.sequences) == 2, input_format.first_argument == "words"
        if input.row_count == 0 or (input.is_split_into_words and (is_pair or not takes_words)):
            raise Unsupported("the tokenizer takes no empty batch, and no split words in this position")
        if takes_words and (input.pair is not None or input.pairs is not None):
            self._require_plain_questions(input_format, input)
            outputs = [name for name in outputs if name != "offsets"]  # those of a question may be relative to a word
        last, keywords = self._build_keywords(input_format, input)
        first, second = (input.sequences[0], last) if is_pair else (last, None)
        return super().call(Input(first, second, options={**keywords, **input.options}), outputs)

    def _require_plain_questions(self, input_format: InputFormat, input: Input) -> None:
        """Raise `Unsupported` if splitting a question at whitespace, which the class may do, changes its ids."""
        for question in {row.texts[0] for row in input.split_rows()}:
            if question.split() != [question]:
                batch = Input(batch_words=[[question], question.split() or [""]], options=self.plain_options)
                ids = self._call_with_words(input_format, batch, ())["ids"]
                if ids[0] != ids[1]:
                    raise Unsupported("the tokenizer may split a question into words")

    def _call_with_table(self, input: Input, outputs: Collection[str]) -> Outputs:
        import pandas  # type: ignore[import-untyped]

        options = dict(input.options)
        table = options.pop("table", None)
        has_text_option = any(options.get(name) for name in ("truncation", "max_length", "return_overflowing_tokens"))
        if len(input.sequences) == 2 or input.is_split_into_words or (table is None and has_text_option):
            raise Unsupported("the tokenizer takes a table and a question, and truncates only the table")
        frame = pandas.DataFrame(table[1:], columns=table[0], dtype=object) if table else pandas.DataFrame()
        result = super().call(Input(frame, input.sequences[0], options=options), outputs)
        if table is None:
            result.pop("type_ids", None)  # each token has several, which table-fields checks
        return result

    def get_special_token_count(self, pair: bool = False) -> int | None:
        return None if self.input_format.first_argument == "table" else super().get_special_token_count(pair)

    def find_inconsistent_values(self, topic: Topic, input: Input) -> list[DerivedValue]:
        is_table_template = topic == "template" and self.input_format.first_argument == "table"
        if is_table_template or (topic == "alignment" and self._is_text_converted):
            raise Unsupported("the tokenizer takes no plain text")
        return super().find_inconsistent_values(topic, input)
