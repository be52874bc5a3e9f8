"""Faults in how a chat template renders tools, calls, results, reasoning and content parts."""

from tests.fault_corpus.conforming.chat import build_default_system_chat
from tests.fault_corpus.predicates import USER_MESSAGE, render_chat
from tests.fault_corpus.registry import register_fault

PARTS_LOOP = "{% for part in content or [] %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}"
ARGUMENTS = "{{ call.function.arguments if call.function.arguments is string else call.function.arguments | tojson }}"
CALL = '{"name": "{{ call.function.name }}", "arguments": ' + ARGUMENTS + "}"
TOOL_TEMPLATE = (
    "{% macro text(content) %}{% if content is string %}{{ content }}{% else %}" + PARTS_LOOP + "{% endif %}"
    "{% endmacro %}"
    "{% if tools %}<|im_start|>tools\n{% for tool in tools %}{{ tool | tojson }}{% endfor %}<|im_end|>{% endif %}"
    "{% for document in documents or [] %}[{{ document.title }}] {{ document.text }}{% endfor %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}"
    "{% if m.role == 'tool' %}Result: {{ text(m.content) }}{% else %}{{ text(m.content) }}{% endif %}"
    "{% for call in m.tool_calls or [] %}" + CALL + "{% endfor %}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% if enable_thinking %}<think>{% endif %}{% endif %}"
)


def edit_tool_template(old, new):
    assert old in TOOL_TEMPLATE
    return TOOL_TEMPLATE.replace(old, new)


def render_calls(tokenizer, *arguments):
    calls = [{"type": "function", "function": {"name": "tide", "arguments": value}} for value in arguments]
    return render_chat(tokenizer, USER_MESSAGE, {"role": "assistant", "content": "", "tool_calls": calls})


@register_fault(detected_by="chat-shapes", is_present=lambda tokenizer: "tide" not in render_calls(tokenizer, {}))
def build_calls_only_beside_text(directory):
    """Render the calls of a message only if it has a text."""
    return build_default_system_chat(directory, edit_tool_template("tool_calls or []", "tool_calls or [] if m.content"))


@register_fault(
    detected_by="chat-shapes", is_present=lambda tokenizer: "{'port'" in render_calls(tokenizer, {"port": "Brest"})
)
def build_arguments_as_repr(directory):
    """Print the arguments of a call without `tojson`."""
    return build_default_system_chat(directory, edit_tool_template(ARGUMENTS, "{{ call.function.arguments }}"))


@register_fault(
    detected_by="chat-shapes",
    is_present=lambda tokenizer: '\\"port' in render_calls(tokenizer, '{"port": "Brest"}'),
    report_url="https://github.com/sgl-project/sglang/pull/12123",
    is_warning=True,
)
def build_arguments_encoded_twice(directory):
    """Apply `tojson` to arguments that are already a JSON string."""
    return build_default_system_chat(directory, edit_tool_template(ARGUMENTS, "{{ call.function.arguments | tojson }}"))


@register_fault(
    detected_by="chat-shapes",
    is_present=lambda tokenizer: (
        "Seven" not in render_chat(tokenizer, {"role": "user", "content": [{"type": "text", "text": "Seven"}]})
    ),
    report_url="https://github.com/PrimeIntellect-ai/renderers/issues/134",
    is_warning=True,
)
def build_content_parts_lost(directory):
    """Render content that is a list of parts as an empty turn."""
    template = edit_tool_template(PARTS_LOOP, "").replace("document.text", "document.values() | list | last")
    return build_default_system_chat(directory, template)
