"""Properties of streaming decoders."""

from collections.abc import Iterator
from functools import partial

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.workload import Workload
from tokconform.properties.registry import assume, register_property

MAX_STREAMED_IDS = 1100
"""A streaming decoder may decode all earlier ids again at each step."""


def _generate_long_texts(workload: Workload) -> Iterator[Input]:
    for size in workload.list_sizes("ids"):
        if size <= MAX_STREAMED_IDS:
            yield Input(f"{workload.pools.build_sentence(size // 2)} {'你é' * (size // 8)}")


def _has_special_token(tokenizer: TokenizerUnderTest, ids: list[int]) -> bool:
    tokens = tokenizer.tokens
    return any(
        id in tokens.control_ids or (id in tokens.added_tokens and tokens.added_tokens[id].special)
        for id in set(ids) - {tokens.unknown_id}
    )


@register_property(
    "stream-equals-decode",
    inputs=_generate_long_texts,
    draw=lambda draw: Input(draw.text()),
    seed_key="stream_equals_decode",
    takes=("text",),
)
def check_stream_equals_decode(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Streaming decoding, with or without a prompt, produces the same text as `decode`."""
    adapter = tokenizer.adapter
    adapter.stream([], [])  # raises Unsupported if the tokenizer cannot stream
    ids = tokenizer.encode_content(input.texts[0])
    decoded = tokenizer.decode_without_cleanup(ids)
    assume(ids and not _has_special_token(tokenizer, ids))  # a stream may skip or stop at those
    assume(adapter.flushes_stream or not decoded.endswith("\ufffd"))
    for prompt_length in range(min(len(ids), 6)):
        prompt_ids, generated_ids = ids[:prompt_length], ids[prompt_length:]
        prompt = tokenizer.decode_without_cleanup(prompt_ids) if prompt_ids else ""
        complete_prompt = prompt.rstrip("\ufffd")  # without a trailing partial character
        chunks = call_if_supported(partial(adapter.stream, prompt_ids, generated_ids))
        if chunks is None:
            return  # the stream does not support a prompt
        expected, actual = decoded[len(complete_prompt) :], "".join(chunks)
        if decoded.startswith(complete_prompt) and actual not in (expected, decoded.removeprefix(prompt)):
            cause = "prompt-ends-inside-character" if complete_prompt != prompt and actual == decoded else ""
            message = f"after a prompt of {prompt_length} ids, the streamed text differs from the rest of the text"
            yield Finding(input, message, expected, actual, "decoded", cause=cause)
