"""Prevent a worker from encoding the inputs that crashed an earlier worker."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from string import ascii_lowercase
from typing import Any

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
lazy from tokconform.generators.character_classes import encode_classes


def build_crash_predicates(crashes: Sequence[Finding]) -> list[Callable[[Input | str], bool]]:
    """Return predicates that match the inputs of `crashes`, and every input that contains one of their texts.

    If two of the texts have the same sequence of character classes, any text that contains that sequence matches too.
    """
    if not crashes:
        return []
    crashing_inputs = [crash.input for crash in crashes]
    crashing_texts = {input.texts[0] for input in crashing_inputs if input.is_single_text_only and input.text}
    class_sequences = [encode_classes(text) for text in crashing_texts]
    repeated_sequences = {sequence for sequence in class_sequences if class_sequences.count(sequence) > 1}

    def is_crashing_text(text: str) -> bool:
        if any(crashing_text in text for crashing_text in crashing_texts):
            return True
        return any(sequence in encode_classes(text) for sequence in repeated_sequences)

    def is_crashing_input(input: Input | str) -> bool:
        if isinstance(input, str):
            return is_crashing_text(input) or Input(input) in crashing_inputs
        if input.added_tokens and is_crashing_text(ascii_lowercase):  # the new adapter would crash on its own probes
            return True
        texts = (text for step in (input, *input.steps) if isinstance(step, Input) for text in step.texts)
        return any(map(is_crashing_text, texts)) or input in crashing_inputs

    return [is_crashing_input]


@contextmanager
def intercept_encode_calls(tokenizer: TokenizerUnderTest, record_inputs: bool = False) -> Iterator[None]:
    """Make the encode methods of `tokenizer` raise `Unsupported` for a text that crashed an earlier worker.

    A check also encodes auxiliary texts, such as a word from which it infers the special tokens template. With
    `record_inputs`, a single text is written to the journal, so that its crash is not attributed to the check's input.
    """

    def wrap_method(encode: Callable[..., Any]) -> Callable[..., Any]:
        def encode_with_check(text_or_batch: Sequence[str], **options: Any) -> Any:
            texts = [text_or_batch] if isinstance(text_or_batch, str) else text_or_batch
            if any(map(journal.is_crashing_input, texts)):
                raise Unsupported("the check needs a text on which the tokenizer has already crashed")
            with journal.record_temporary_entry(texts) if record_inputs and len(texts) == 1 else nullcontext():
                return encode(text_or_batch, **options)

        return encode_with_check

    adapter = tokenizer.adapter
    method_names = ("ids_of", "encode_plain_batch") if record_inputs or journal.crash_predicates else ()
    vars(adapter).update({name: wrap_method(getattr(adapter, name)) for name in method_names})
    try:
        yield
    finally:
        for name in method_names:
            del vars(adapter)[name]
