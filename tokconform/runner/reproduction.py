"""Add to a finding the pieces of its ids, and a case or program that reproduces it. Format its corpus command."""

import json
import re
import shlex
from dataclasses import replace
from itertools import chain
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import ExceptionCapture
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Options, format_python_literal
from tokconform.adapter_runtime.outputs import PER_TOKEN_OUTPUTS, convert_to_plain_data
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.process_state import suppress_diagnostics
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.model import Suite
lazy from tokconform.adapter_runtime import programs
lazy from tokconform.adapter_runtime.library_class import has_user_code
lazy from tokconform.properties.registry import Property
lazy from tokconform.runner.targets import anchor_normalizer
lazy from tokconform.suite.write import format_case, get_input_keys

_MAX_CASE_LENGTH = 600
_MAX_CHAT_LINE_COUNT = 30
_SURROGATE_ESCAPE = re.compile(r"(?<!\\)(\\\\)*\\ud[89a-f]")
_PER_TOKEN_OUTPUTS = frozenset((*PER_TOKEN_OUTPUTS, "assistant_masks"))


def add_pieces(finding: Finding, tokenizer: TokenizerUnderTest) -> Finding:
    """Return `finding` with the pieces of its ids, and with its values converted to picklable plain data."""
    finding = replace(
        finding, expected=convert_to_plain_data(finding.expected), actual=convert_to_plain_data(finding.actual)
    )
    if finding.output == "ids" or finding.output in _PER_TOKEN_OUTPUTS:
        with ExceptionCapture(), tokenizer.use_variant(finding.input) as variant:
            adapter = variant.adapter
            aligned_ids = [] if finding.output == "ids" else _find_aligned_ids(finding, variant)
            displayed_ids = _collect_ids([finding.expected, finding.actual] if finding.output == "ids" else aligned_ids)
            pieces = {id: adapter.pieces[id] for id in displayed_ids if id in adapter.pieces}
            return replace(finding, ids=aligned_ids, pieces=pieces)
    return finding


def _find_aligned_ids(finding: Finding, tokenizer: TokenizerUnderTest) -> list[Any]:
    """Return the id for each element of `finding.actual`, or an empty list if they cannot be determined.

    A finding does not record how its input was encoded, so search for the call that returns the same values.
    """
    input, output, actual = finding.input, finding.output, finding.actual
    if input.steps or not isinstance(actual, list) or journal.is_crashing_input(input):
        return []
    if output == "assistant_masks":
        input = input.with_options(return_assistant_tokens_mask=True)
    plain_input = replace(input, options={**tokenizer.adapter.plain_options, **input.options})
    same_length_ids: list[Any] = []
    for call in (plain_input, input, plain_input.with_options(add_special_tokens=False)):
        with ExceptionCapture(), journal.record_temporary_entry([input]):
            outputs = tokenizer.run(call, output)
            ids, values = convert_to_plain_data(outputs["ids"]), convert_to_plain_data(outputs.get(output))
            is_batch = bool(ids) and isinstance(ids[0], list)
            if values == actual and len(ids) == len(actual):
                return list(ids)
            if is_batch and values:  # the finding may be about one row
                rows = {tuple(row) for row, row_values in zip(ids, values, strict=True) if row_values == actual}
                if len(rows) == 1:
                    return list(rows.pop())
            if not is_batch and len(ids) == len(actual):  # such as a mask that another method derived from the ids
                same_length_ids = same_length_ids or ids
    return same_length_ids


def _collect_ids(value: Any) -> list[int]:
    """Return the distinct integers in nested lists, in order. A flat list needs no Python-level loop."""
    if not isinstance(value, list):
        return [value] if isinstance(value, int) else []
    if set(map(type, value)) != {int}:
        value = list(chain.from_iterable(map(_collect_ids, value)))
    return list(dict.fromkeys(value))


def add_comparison_case(
    finding: Finding, property_id: str, tokenizer: TokenizerUnderTest, reference: TokenizerUnderTest
) -> Finding:
    """Return `finding` with a golden case that expects the output of `reference`, if a case can express it."""
    if finding.pieces:
        reference_pieces = call_if_supported(lambda: reference.adapter.pieces) or {}
        if any(reference_pieces.get(id, piece) != piece for id, piece in finding.pieces.items()):
            finding = replace(finding, pieces={})  # the pieces of `tokenizer` would mislabel the expected ids
    case = _format_reproduction_case(finding, property_id, tokenizer, expects_value=True)
    return replace(finding, case=case) if finding.output and _is_short_case(case, finding) else finding


def add_reproduction(
    finding: Finding, property_id: str, tokenizer: TokenizerUnderTest, source: Source | None
) -> Finding:
    """Return `finding` with a case that fails until the bug is fixed, or a program if no case can express it."""
    input = finding.input
    case = _format_reproduction_case(finding, property_id, tokenizer)
    if not (input.steps or finding.python) and _is_short_case(case, finding) and not _SURROGATE_ESCAPE.search(case):
        return replace(finding, case=case)
    return replace(finding, python=_format_reproduction_program(finding, property_id, source))


def add_library_program(finding: Finding, property_id: str, tokenizer: TokenizerUnderTest, source: Source) -> Finding:
    """Return `finding` with a program that imports only the tokenizer's library, if one shows the bug."""
    input = finding.input
    if input.steps or journal.is_crashing_input(input) or not (input.texts or input.ids or input.batch == []):
        return finding
    with ExceptionCapture(), suppress_diagnostics(), journal.record_temporary_entry([input]):
        library, loader = _format_loader(source, {**source.public_args, **input.tokenizer_args})
        if not loader or tokenizer.adapter.library != library or has_user_code(tokenizer.adapter):
            return finding
        with tokenizer.use_variant(input) as variant:
            if statements := programs.find_failing_statements(variant.adapter, finding, property_id):
                lines = [f"import {library}", f"tokenizer = {loader}", *programs.format_setup(library, input)]
                return replace(finding, python="\n".join([*lines, *statements]))
    return finding


def _format_loader(source: Source, args: dict[str, Any]) -> tuple[str, str]:
    """Return the library of `source` and the expression that loads it, or empty strings if there is none."""
    name, _, revision = (source.path.as_posix(), "", "") if source.path else source.target.partition("@")
    args = {**args, "revision": revision} if revision else args
    if source.scheme == "hf" and source.vocab is None:
        function = f"transformers.{source.class_name or 'AutoTokenizer'}.from_pretrained"
    elif source.scheme == "tokenizers" and source.path:
        function = "tokenizers.Tokenizer.from_file"
        name += "/tokenizer.json" if source.path.is_dir() else ""
    elif source.scheme == "tokenizers":
        function = "tokenizers.Tokenizer.from_pretrained"
    elif source.scheme == "spm" and source.file:
        function, name = "sentencepiece.SentencePieceProcessor", source.file.as_posix()
    elif source.scheme == "tiktoken" and not source.path:
        function = "tiktoken.get_encoding"
    else:
        return "", ""
    return function.partition(".")[0], programs.format_call(function, name, **args)


def format_corpus_command(property: Property, suite: Suite, settings: Settings) -> str:
    """Return the command that measures `property` on the user's data, or an empty string if there is none."""
    source = suite.tokenizer
    if source is None or source.vocab is not None or source.class_name or settings.corpus:
        return ""
    takes_texts = any(clause.takes_samples for clause in property.clauses)
    words = [source.standalone_spec, *format_keyword_options("--arg", source.public_args), *settings.command_words]
    if property.reference:
        words = ["check", str(suite.path), *settings.command_words] if suite.path else [*settings.command_words]
    elif not takes_texts:
        takes_chats = source.scheme != "jinja" and any("messages" in clause.takes for clause in property.clauses)
        return f"tokconform show {shlex.join(words)} --messages YOUR_CHAT.json" if takes_chats else ""
    else:
        words = ["check", *words, *(f"--import={name}" for name in settings.imports)]
        if isinstance(source.normalizer, str):
            words.append(f"--normalizer={anchor_normalizer(source.normalizer, source.normalizer_base or source.base)}")
    takes_corpus = takes_texts or property.requirements.takes_training_rows
    return f"tokconform {shlex.join(words)} --only {property.id} --corpus YOUR_DATA" if words and takes_corpus else ""


def format_keyword_options(option: str, args: Options) -> list[str]:
    return [word for key, value in args.items() for word in (option, f"{key}={json.dumps(value, default=str)}")]


def _is_short_case(case: str, finding: Finding) -> bool:
    """Return whether a report shows `case` whole. A conversation has one message on each line, and may be longer."""
    lines = case.split("\n") if finding.input.is_chat else [case]
    return len(lines) <= _MAX_CHAT_LINE_COUNT and max(map(len, lines)) <= _MAX_CASE_LENGTH


def _format_reproduction_program(finding: Finding, property_id: str, source: Source | None) -> str:
    imported_names = ["Input", "load"]
    if finding.input.added_tokens:
        imported_names.insert(0, "AddedToken")
    if not finding.python:
        imported_names.append("try_property")
    load_arguments = ["your_tokenizer"]
    if source and source.vocab is None and not source.class_name:
        load_arguments = [repr(source.standalone_spec)]
        load_arguments += (f"{key}={format_python_literal(value)}" for key, value in source.public_args.items())
    lines = [f"from tokconform import {', '.join(imported_names)}", f"tok = load({', '.join(load_arguments)})"]
    if source and isinstance(source.normalizer, str):
        normalizer = anchor_normalizer(source.normalizer, source.normalizer_base or source.base)
        lines.append(f"tok.declare_normalizer({normalizer!r})")
    lines.append(finding.python or f"assert not try_property({property_id!r}, tok, {finding.input.as_python()})")
    return "\n".join(lines)


def _format_reproduction_case(
    finding: Finding, property_id: str, tokenizer: TokenizerUnderTest, expects_value: bool = False
) -> str:
    input = finding.input
    if finding.exact and "add_special_tokens" in tokenizer.adapter.options:
        input, expects_value = input.with_options(**tokenizer.adapter.plain_options, add_special_tokens=False), True
    if not (input.sequences or input.is_chat) and input.ids is None and input.tokens is None:
        input = replace(input, text="")
    expect = {finding.output: finding.expected} if expects_value else {"holds": property_id}
    return format_case({"name": f"{property_id} ({finding.cause})", **get_input_keys(input), "expect": expect})
