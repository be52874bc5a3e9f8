"""Write a program that reproduces a finding with the tokenizer's library alone.

A finding does not record the call that produced it. So candidate expressions are evaluated on the library's object,
and a program is returned only for one that yields the finding's actual value or raises its exception.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.dispatch import run_in_owning_process
from tokconform.adapter_runtime.errors import ExceptionCapture, describe_error
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, Options, format_python_literal
from tokconform.adapter_runtime.outputs import OUTPUT_FLAGS, TRANSFORMERS_OUTPUT_NAMES
from tokconform.adapter_runtime.process_state import suppress_stderr

_MAX_LINE_LENGTH = 600
_MAX_ROW_COUNT = 4
_COPY_STATEMENTS = {
    "save-load": [
        "from tempfile import TemporaryDirectory",
        "with TemporaryDirectory() as directory:",
        "    tokenizer.save_pretrained(directory)",
        "    tokenizer = type(tokenizer).from_pretrained(directory)",
    ],
    "pickle": ["import pickle", "tokenizer = pickle.loads(pickle.dumps(tokenizer))"],
}
"""For the properties whose actual value is that of a copy, the statements that create it."""


def format_call(function: str, *args: Any, **kwargs: Any) -> str:
    keywords = (f"{name}={format_python_literal(value)}" for name, value in kwargs.items())
    return f"{function}({', '.join([*map(format_python_literal, args), *keywords])})"


def format_setup(library: str, input: Input) -> list[str]:
    """Return the statements that give `tokenizer` the settings and added tokens of `input`."""
    lines = [f"tokenizer.{name} = {format_python_literal(value)}" for name, value in input.settings.items()]
    if input.added_tokens:
        lines.append(f"from {library} import AddedToken")
    for token in input.added_tokens:
        flags = {name: value for name, value in asdict(token).items() if value or name == "normalized"}
        lines.append(f"tokenizer.add_tokens([{format_call('AddedToken', flags.pop('content'), **flags)}])")
    return lines


@run_in_owning_process
def find_failing_statements(adapter: Any, finding: Finding, property_id: str) -> list[str]:
    """Return statements on `tokenizer`, the object of `adapter`, that raise while the bug is present, or none."""
    candidates = _list_expressions(adapter.library, finding.input, finding.output)
    expressions = [expression for expression in dict.fromkeys(candidates) if len(expression) <= _MAX_LINE_LENGTH]
    if not expressions:
        return []
    namespace, copy_lines = {"tokenizer": adapter.wrapped}, _COPY_STATEMENTS.get(property_id, [])
    exec("\n".join(copy_lines), namespace)
    with _use_backend_options(adapter, finding.input.options) as setup_lines:
        for expression in expressions:
            if lines := _evaluate_expression(expression, namespace, finding):
                return [*setup_lines, *copy_lines, *lines]
    return []


@contextmanager
def _use_backend_options(adapter: Any, options: Options) -> Iterator[list[str]]:
    """Apply `options`, which the tokenizers library takes as state, and provide the statements that do the same."""
    if adapter.library != "tokenizers":
        yield []
        return
    backend = adapter.wrapped
    defaults = {"truncation": backend.truncation, "padding": backend.padding}
    with adapter.use_options(options if "max_length" in options else {**adapter.plain_options, **options}):
        lines = ["tokenizer.encode_special_tokens = True"] if backend.encode_special_tokens else []
        for name, default in defaults.items():
            if (setting := getattr(backend, name)) != default:
                arguments = {key: value for key, value in (setting or {}).items() if value is not None}
                lines.append(format_call(f"tokenizer.{'enable' if setting else 'no'}_{name}", **arguments))
        yield lines


def _evaluate_expression(expression: str, namespace: dict[str, Any], finding: Finding) -> list[str]:
    journal.record_heartbeat()
    with ExceptionCapture() as capture, suppress_stderr():
        value = eval(expression, namespace)
    if capture.error:
        is_same_error = describe_error(capture.error)[:80] in finding.message
        return [f"{expression}  # raises {type(capture.error).__name__}"] if is_same_error else []
    candidates = {expression: value}
    if isinstance(value, list) and all(isinstance(row, list) for row in value):  # the finding may be about one row
        candidates |= {f"{expression}[{index}]": row for index, row in enumerate(value[:_MAX_ROW_COUNT])}
    expected, actual = (_convert_spans(item, finding.output) for item in (finding.expected, finding.actual))
    # The expected value of a chat may be only a part of the correct one, such as its prefix.
    has_expected_value = expected not in (None, actual) and (finding.exact or not finding.input.is_chat)
    condition = f"== {format_python_literal(expected)}" if has_expected_value else f"!= {format_python_literal(actual)}"
    comments = [f"# {line}" for line in textwrap.wrap(finding.message, 110, max_lines=3)]
    for source, candidate in candidates.items():
        if type(candidate) is type(actual) and candidate == actual and len(condition) <= _MAX_LINE_LENGTH:
            return [f"actual = {source}", *comments, f"assert actual {condition}, actual"]
    return []


def _convert_spans(value: Any, output: str) -> Any:
    """Return `value` with each span of `offsets` as a tuple, which the libraries return."""
    if output != "offsets" or not (isinstance(value, list) and value):
        return value
    return tuple(value) if isinstance(value[0], int) else [_convert_spans(item, output) for item in value]


def _list_expressions(library: str, input: Input, output: str) -> Iterator[str]:
    """Yield the expressions that may compute `output` for `input`, the simplest first."""
    if output not in ("", "decoded"):
        yield from _list_encodings(library, input, output)
        return
    id_expressions = [str(list(input.ids))] if input.ids is not None else list(_list_encodings(library, input, "ids"))
    if not output:  # an exception, which encoding or decoding may raise
        yield from id_expressions
    options = input.decode_options
    if library == "tokenizers":  # it skips special tokens by default
        options = {"skip_special_tokens": False, **options}
    for extra_options in ({}, {"clean_up_tokenization_spaces": False}, {"skip_special_tokens": True}):
        keywords = format_call("", **{**options, **extra_options})[1:-1]
        yield from (f"tokenizer.decode({', '.join(filter(None, (ids, keywords)))})" for ids in id_expressions)


def _list_encodings(library: str, input: Input, output: str) -> Iterator[str]:
    if input.is_chat:
        yield from _list_chat_encodings(input, output)
    elif not input.sequences:
        return
    elif library == "transformers":
        yield from _list_transformers_encodings(input, output)
    elif library == "tokenizers":
        yield from _list_backend_encodings(input, output)
    elif output == "ids":
        yield format_call("tokenizer.encode", *input.sequences)
        if library == "tiktoken":
            yield format_call("tokenizer.encode", *input.sequences, allowed_special="all")


def _list_backend_encodings(input: Input, output: str) -> Iterator[str]:
    for add_special_tokens in (True, False):
        options = {} if add_special_tokens else {"add_special_tokens": False}
        if input.is_split_into_words:
            options["is_pretokenized"] = True
        if input.row_count is None:
            call = format_call("tokenizer.encode", *input.sequences, **options)
            yield f"{call}.{output}"
            call = f"[{call}]"
        else:
            rows = list(zip(*input.sequences, strict=True)) if input.sequences[1:] else input.sequences[0]
            call = format_call("tokenizer.encode_batch", rows, **options)
            yield f"[row.{output} for row in {call}]"
        if input.options.get("return_overflowing_tokens"):
            yield f"[window.{output} for row in {call} for window in (row, *row.overflowing)]"


def _list_transformers_encodings(input: Input, output: str) -> Iterator[str]:
    options = dict(input.options)
    if input.is_split_into_words:
        options["is_split_into_words"] = True
    if output in OUTPUT_FLAGS:
        options[OUTPUT_FLAGS[output]] = True
    is_method = output in ("tokens", "word_ids", "sequence_ids")
    selector = f".{output}()" if is_method else f"[{TRANSFORMERS_OUTPUT_NAMES.get(output, output)!r}]"
    for template_options in ({}, {"add_special_tokens": False}):
        yield format_call("tokenizer", *input.sequences, **{**options, **template_options}) + selector
    tokens = format_call("tokenizer.tokenize", *input.sequences, **input.options)
    yield tokens if output == "tokens" else f"tokenizer.convert_tokens_to_ids({tokens})"


def _list_chat_encodings(input: Input, output: str) -> Iterator[str]:
    def format_chat_call(**options: Any) -> str:
        messages = input.conversations or input.messages
        return format_call("tokenizer.apply_chat_template", messages, **{**input.options, **options})

    rendered = format_chat_call(tokenize=False)
    if output == "rendered":
        yield rendered
        return
    mask_options = {"return_assistant_tokens_mask": True} if output == "assistant_masks" else {}
    yield f"{format_chat_call(return_dict=True, **mask_options)}[{TRANSFORMERS_OUTPUT_NAMES.get(output, output)!r}]"
    yield f"tokenizer.encode({rendered})"
