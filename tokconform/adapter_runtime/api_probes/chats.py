"""The probes of `apply_chat_template`, with the tokenizer's template and with fixed ones."""

from __future__ import annotations

from typing import Any

from tokconform.adapter_runtime.api_probes.encoding import PADDING_OPTIONS, choose_call_options
from tokconform.adapter_runtime.api_probes.prober import OMITTED, Prober

TEMPLATE = """{{ bos_token }}{{ tools | tojson if tools }}{{ documents | tojson(indent=1) if documents }}
{% set state = namespace(count=0) %}
{% for message in messages %}
    {% if message.role == 'invalid' %}{{ raise_exception('invalid role') }}{% endif %}
    {% if message.role == 'tool' %}{% continue %}{% endif %}
    {% set state.count = state.count + 1 %}
{{ message.role }} {{ message.reasoning_content }}{{ message.thinking }}{{ message.keys() | list }}:
    {% if message.content is not string %}
{% for part in message.content %}{{ part.text }}{% endfor %}
    {% elif message.role == 'assistant' %}
{% generation %}{{ message.content }}{{ eos_token }}{% endgeneration %}
    {% elif message.role == 'system' %}
{{ message.content | upper }}
    {% else %}
{{ message.content | trim }}{{ eos_token }}
    {% endif %}
{% endfor %}
{{ dict(count=state.count, a=note | default('')) | tojson }}{{ strftime_now('%%') }}
{% if add_generation_prompt %}assistant:{% endif %}"""
NAMED_TEMPLATES = {"default": "{{ messages[0].content }}", "tool_use": "{{ tools }}", "other": "{{ messages[-1] }}"}

_TOOL = {
    "type": "function",
    "function": {
        "name": "get_time",
        "description": "Return the time in a caf\xe9 <b>.",
        "parameters": {"type": "object", "properties": {"zone": {"type": "string", "description": "A zone."}}},
    },
}
_TOOL_CALL = {
    "id": "call00001",
    "type": "function",
    "function": {"name": "get_time", "arguments": {"zone": "\xe9", "hour": 1, "rate": 0.5, "all": [True, None]}},
}
_ROLE_SEQUENCES = (
    *(("user",), ("user",), ("system", "user"), ("user", "assistant"), ("user", "assistant"), ("assistant",)),
    *(("system", "user", "assistant"), ("user", "assistant", "user"), ("user", "assistant", "user", "assistant")),
    *(("user", "assistant", "tool"), ("user", "assistant", "tool", "tool", "assistant"), ("user", "invalid"), ()),
)
_SELDOM = (OMITTED,) * 4


def get_weather(
    city: str,
    days: int | str,
    units: list[str] | None,
    area: tuple[float, float],
    limits: dict[str, int],
    exact: bool = False,
) -> float:
    """Return the temperature in a city.

    Args:
        city: The name of the city,
            on two lines. (choices: ["Paris", " Rome"])
        days: The number of days.
        units: The units.
        area: The corners.
        limits: The limits.
        exact: Whether to round.

    Returns:
        The temperature.
    """
    raise NotImplementedError("only the signature and the docstring are passed to a template")


def _choose_message(prober: Prober, role: str) -> dict[str, Any]:
    text = prober.choose_text()
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": text}, {"type": "image"}]
    table: dict[str, Any] = {"content": (*[text] * 16, parts, parts[:2], parts[2:], None)}
    if role == "assistant":
        table["tool_calls"] = (*_SELDOM, [_TOOL_CALL], None)
        table[prober.choose_item(["reasoning_content", "thinking", "reasoning"])] = (OMITTED, prober.choose_word())
    return {"role": role, **prober.choose_options(table)}


def _choose_conversation(prober: Prober) -> list[dict[str, Any]]:
    return [_choose_message(prober, role) for role in prober.choose_item(_ROLE_SEQUENCES)]


def probe_chats(prober: Prober, count: int = 200, **fixed_options: Any) -> None:
    for _ in range(count):
        table = {
            "add_generation_prompt": (OMITTED, OMITTED, True, False),
            "continue_final_message": (*_SELDOM, *_SELDOM, True, True, "reasoning_content"),
            "tokenize": (OMITTED, OMITTED, True, False),
            "return_dict": (OMITTED, OMITTED, True, True, False),
            "return_assistant_tokens_mask": (OMITTED, OMITTED, OMITTED, True),
            "sanitize_control_tokens": (*_SELDOM, True, True, False),
            "tools": (*_SELDOM, *_SELDOM, [_TOOL], [get_weather], []),
            "documents": (*_SELDOM, [{"title": "a", "text": prober.choose_item(prober.tokens)}]),
            "padding": (*_SELDOM, True, True, "max_length"),
            "truncation": (OMITTED, OMITTED, True),
            "max_length": (OMITTED, OMITTED, 9, 60, 200),
            "return_tensors": (*_SELDOM, "np"),
            "tokenizer_kwargs": (*_SELDOM, {"padding_side": "left", "return_attention_mask": False}),
            "enable_thinking": (*_SELDOM, True, False),
            "note": (*_SELDOM, f"\xe9{prober.choose_item(prober.tokens)}"),
        }
        options = {name: value for name, value in choose_call_options(prober, table).items() if prober.choose_index(4)}
        if options.get("padding") == "max_length":
            options.setdefault("max_length", 200)
        batch = [_choose_conversation(prober) for _ in range(prober.choose_item([0, 0, 0, 1, 2]))]
        prober.call_on_copies("apply_chat_template", batch or _choose_conversation(prober), **options, **fixed_options)


def probe_own_template(prober: Prober) -> None:
    probe_chats(prober, 200 if prober.tokenizer.chat_template else 1)
    prober.evaluate(lambda: bool(prober.tokenizer.get_chat_template()))


def probe_fixed_template(prober: Prober) -> None:
    probe_chats(prober, 150, chat_template=TEMPLATE)
    message = {"role": "user", "content": "a"}
    for content in (
        "a ",
        " ",
        "",
        [{"type": "text", "text": "a "}, {"type": "text", "text": "b\n"}, {"type": "image"}],
    ):
        for role in ("user", "assistant", "system"):
            options = {"chat_template": TEMPLATE, "tokenize": False, "continue_final_message": True}
            prober.call_on_copies("apply_chat_template", [message, {"role": role, "content": content}], **options)
    for name in ("tools", "documents", "conversation"):
        prober.call("apply_chat_template", **{"conversation": [message], name: ["a"]}, chat_template=TEMPLATE)
    for _ in range(20):
        table = {
            name: PADDING_OPTIONS[name] for name in ("padding_side", "pad_to_multiple_of", "return_attention_mask")
        }
        options = {
            "padding": prober.can_pad,
            "tokenizer_kwargs": prober.choose_options(table),
            "chat_template": TEMPLATE,
        }
        options |= prober.choose_options(
            {"sanitize_control_tokens": (True, True, False), "return_tensors": (OMITTED, "np")}
        )
        batch = [[{"role": "user", "content": prober.choose_text()}] for _ in range(2)]
        prober.call("apply_chat_template", batch, **options)
    for history in (None, [], [message]):
        prober.call("encode_message_with_chat_template", message, history, chat_template=TEMPLATE)
