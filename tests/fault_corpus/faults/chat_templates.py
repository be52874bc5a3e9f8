"""Faults in chat templates and their stop tokens."""

from itertools import compress

from transformers import TokenizersBackend

from tests.fault_corpus.conforming.chat import (
    DEFAULT_SYSTEM_TEMPLATE,
    build_default_system_chat,
    build_gpt2_with_template,
)
from tests.fault_corpus.conforming.models import LLAMA_3_TEMPLATE, build_llama_3
from tests.fault_corpus.fixture_files import edit_json, read_json
from tests.fault_corpus.predicates import (
    ASSISTANT_MESSAGE,
    CONVERSATION,
    SYSTEM_MESSAGE,
    USER_MESSAGE,
    get_file_path,
    render_chat,
)
from tests.fault_corpus.registry import register_fault

ASSISTANT_HEADER = "<|start_header_id|>assistant<|end_header_id|>"


def build_llama_3_with_template(directory, *replacements):
    build_llama_3(directory)
    template = LLAMA_3_TEMPLATE
    for old, new in replacements:
        assert old in template
        template = template.replace(old, new)
    (directory / "chat_template.jinja").write_text(template, encoding="utf-8")
    return TokenizersBackend.from_pretrained(directory)


def build_conversation(*contents, system=None):
    prefix = [{"role": "system", "content": system}] if system else []
    return prefix + [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(contents)]


@register_fault(
    detected_by="chat-keeps-content",
    is_present=lambda tokenizer: (
        render_chat(tokenizer, *build_conversation("Go on", "Yes", "Go on")).count(tokenizer.bos_token) > 1
    ),
)
def build_equality_based_first_turn(directory):
    """Identify the first turn by equality, so that a repeat of the first message adds another BOS token."""
    loop = "{% for message in messages %}"
    prefix = "{% if message == messages[0] %}{{ bos_token }}{% endif %}"
    return build_llama_3_with_template(directory, ("{{ bos_token }}" + loop, loop + prefix))


@register_fault(
    detected_by="chat-prefix",
    is_present=lambda tokenizer: render_chat(tokenizer, *CONVERSATION).count(tokenizer.bos_token) > 1,
)
def build_bos_per_message(directory):
    """Render the BOS token before every message."""
    loop = "{% for message in messages %}"
    return build_llama_3_with_template(directory, ("{{ bos_token }}" + loop, loop + "{{ bos_token }}"))


@register_fault(
    detected_by="chat-ids-match-text",
    is_present=lambda tokenizer: render_chat(tokenizer, SYSTEM_MESSAGE, USER_MESSAGE).startswith(
        tokenizer.bos_token * 2
    ),
    report_url="https://github.com/paiml/aprender/pull/2078",
)
def build_double_bos(directory):
    """Render two BOS tokens when the conversation starts with a system message."""
    extra_bos = "{% if messages[0].role == 'system' %}{{ bos_token }}{% endif %}"
    return build_llama_3_with_template(directory, ("{{ bos_token }}", "{{ bos_token }}" + extra_bos))


@register_fault(
    detected_by="chat-keeps-content",
    is_present=lambda tokenizer: (
        "What does" not in render_chat(tokenizer, *build_conversation("What does </think> mean?"))
    ),
)
def build_truncated_user_message(directory):
    """Apply the reasoning filter to user messages, which drops the text before </think>."""
    return build_llama_3_with_template(
        directory, ("{% else %}{{ message.content", "{% else %}{{ message.content.split('</think>')[-1]")
    )


@register_fault(
    detected_by="chat-keeps-content",
    is_present=lambda tokenizer: "a < b" not in render_chat(tokenizer, {"role": "user", "content": "a < b"}),
)
def build_html_escaped_content(directory):
    """Escape user messages as HTML."""
    return build_llama_3_with_template(
        directory, ("{% else %}{{ message.content | trim", "{% else %}{{ message.content | trim | e")
    )


@register_fault(
    detected_by="chat-keeps-content",
    is_present=lambda tokenizer: (
        render_chat(tokenizer, USER_MESSAGE, ASSISTANT_MESSAGE, USER_MESSAGE).count(USER_MESSAGE["content"]) != 2
    ),
)
def build_deduplicated_messages(directory):
    """Omit a message whose content equals that of an earlier message."""
    return build_llama_3_with_template(directory, ("in messages %}", "in messages | unique(true, 'content') %}"))


@register_fault(
    detected_by="chat-keeps-content",
    is_present=lambda tokenizer: (
        "Be kind." not in render_chat(tokenizer, SYSTEM_MESSAGE | {"content": "Be kind."}, *CONVERSATION)
    ),
)
def build_dropped_system_message(directory):
    """Skip system messages in the loop, so that only the default system message is ever rendered."""
    return build_default_system_chat(
        directory, DEFAULT_SYSTEM_TEMPLATE.replace("in messages", "in messages if message.role != 'system'")
    )


@register_fault(
    detected_by="chat-keeps-content",
    is_present=lambda tokenizer: "Be brief" not in render_chat(tokenizer, *build_conversation("a", system="Be brief")),
)
def build_loop_scoped_system_message(directory):
    """Set the system message in one Jinja loop and read it in the next, where it is out of scope."""
    collect_loop = "{% for m in messages if m.role == 'system' %}{% set system = m.content %}{% endfor %}"
    insert_block = "{% if loop.first and system %}{{ system }}{{ '\\n\\n' }}{% endif %}"
    return build_llama_3_with_template(
        directory,
        ("{% for message in messages %}", collect_loop + "{% for message in messages if message.role != 'system' %}"),
        ("{% else %}", "{% else %}" + insert_block),
    )


@register_fault(
    detected_by="chat-keeps-content",
    is_present=lambda tokenizer: (
        SYSTEM_MESSAGE["content"]
        not in render_chat(tokenizer, SYSTEM_MESSAGE, SYSTEM_MESSAGE | {"content": "Be kind."}, USER_MESSAGE)
    ),
    report_url="https://github.com/paiml/aprender/pull/2023",
    is_warning=True,
)
def build_overwritten_system_message(directory):
    """Render only the last of several system messages."""
    last = "messages | selectattr('role', 'eq', 'system') | list | last"
    return build_llama_3_with_template(
        directory, ("in messages %}", f"in messages if message.role != 'system' or message == {last} %}}")
    )


@register_fault(detected_by="chat-prefix")
def build_missing_generation_prompt(directory):
    """Misspell the variable `add_generation_prompt`, so that no generation prompt is rendered."""
    return build_gpt2_with_template(directory, "if add_generation_prompt", "if add_generation_promt")


@register_fault(
    detected_by="chat-prefix",
    is_present=lambda tokenizer: (
        render_chat(tokenizer, *build_conversation("a", "b", "c"), add_generation_prompt=True).count(ASSISTANT_HEADER)
        != 2
    ),
)
def build_repeated_generation_prompt(directory):
    """Render the generation prompt inside the loop, which duplicates the header of earlier assistant turns."""
    return build_llama_3_with_template(
        directory,
        ("{% endfor %}{% if add_generation_prompt %}", "{% if add_generation_prompt and message.role == 'user' %}"),
        ("{{ '\\n\\n' }}{% endif %}", "{{ '\\n\\n' }}{% endif %}{% endfor %}"),
    )


@register_fault(detected_by="chat-keeps-content")
def build_equality_based_last_turn(directory):
    """Identify the last user turn by equality, so that an earlier, identical one is marked too."""
    marker = "{% if message.role == 'user' and message == messages | last %}Now: {% endif %}"
    return build_llama_3_with_template(directory, ("{% else %}", "{% else %}" + marker))


@register_fault(detected_by="chat-ids-match-text")
def build_single_word_header_token(directory):
    """Match the token that ends a header only at a word boundary, so never after the role."""
    build_llama_3(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        for token in spec["added_tokens"]:
            token["single_word"] = token["content"] == "<|end_header_id|>"
    return TokenizersBackend.from_pretrained(directory)


def has_mismatched_generation_prompt(tokenizer):
    prompt = render_chat(tokenizer, USER_MESSAGE, add_generation_prompt=True)
    return not render_chat(tokenizer, *CONVERSATION).startswith(prompt)


@register_fault(detected_by="chat-prefix", is_present=has_mismatched_generation_prompt)
def build_generation_prompt_with_extra_newline(directory):
    """End the generation prompt with three newlines, and the header of a turn with two."""
    return build_llama_3_with_template(directory, ("{{ '\\n\\n' }}{% endif %}", "{{ '\\n\\n\\n' }}{% endif %}"))


@register_fault(detected_by="chat-prefix", is_present=has_mismatched_generation_prompt)
def build_capitalized_prompt_role(directory):
    """Use the role "Assistant" in the generation prompt and "assistant" in completed turns."""
    return build_llama_3_with_template(directory, (">assistant<", ">Assistant<"))


@register_fault(detected_by="chat-prefix", is_present=has_mismatched_generation_prompt)
def build_extra_prompt_space(directory):
    """Render a space before the role in the generation prompt but not in completed turns."""
    return build_default_system_chat(
        directory, DEFAULT_SYSTEM_TEMPLATE.replace("<|im_start|>assistant", "<|im_start|> assistant")
    )


@register_fault(detected_by="chat-assistant-mask")
def build_user_in_assistant_mask(directory):
    """Include user messages in the generation block."""
    return build_gpt2_with_template(directory, "m.role == 'assistant'", "m.role != 'system'")


def has_system_message_in_mask(tokenizer):
    output = tokenizer.apply_chat_template(
        build_conversation("a", "b", system="Secret"), return_dict=True, return_assistant_tokens_mask=True
    )
    return "Secret" in tokenizer.decode(list(compress(output["input_ids"], output["assistant_masks"])))


@register_fault(detected_by="chat-assistant-mask", is_present=has_system_message_in_mask)
def build_system_in_assistant_mask(directory):
    """Include every non-user message in the generation block, so that the loss covers the system message."""
    return build_llama_3_with_template(directory, ("message.role == 'assistant'", "message.role != 'user'"))


def encodes_marker_as_text(tokenizer):
    ids = tokenizer.apply_chat_template(
        [*build_conversation("a", "b"), {"role": "tool", "content": "42"}], return_dict=False
    )
    return "<|" in tokenizer.decode(ids, skip_special_tokens=True)


@register_fault(detected_by="chat-markers-known", is_present=encodes_marker_as_text)
def build_unknown_tool_marker(directory):
    """End tool results with <|eom_id|>, which is not a token in this vocabulary."""
    branch = "{% elif message.role == 'tool' %}{{ message.content | trim }}<|eom_id|>{% else %}"
    return build_llama_3_with_template(directory, ("{% else %}", branch))


@register_fault(
    detected_by="chat-stop-token",
    is_present=lambda tokenizer: (
        tokenizer.eos_token not in render_chat(tokenizer, *CONVERSATION).rpartition(ASSISTANT_MESSAGE["content"])[2]
    ),
)
def build_unterminated_last_turn(directory):
    """Render the end-of-turn token only between turns, so that the last assistant turn has no stop token."""
    return build_llama_3_with_template(
        directory, ("<|eot_id|>{% endgeneration %}", "{% if not loop.last %}<|eot_id|>{% endif %}{% endgeneration %}")
    )


def get_end_of_turn_id(tokenizer):
    return tokenizer.apply_chat_template(CONVERSATION)["input_ids"][-1]


@register_fault(
    detected_by="chat-stop-token",
    is_present=lambda tokenizer: get_end_of_turn_id(tokenizer) != tokenizer.eos_token_id,
    report_url="https://github.com/meta-llama/llama3/issues/104",
)
def build_undeclared_stop_token(directory):
    """End turns with a token that no file declares as a stop token."""
    build_llama_3(directory)
    (directory / "generation_config.json").unlink()
    with edit_json(directory / "tokenizer_config.json") as config:
        config["eos_token"] = "<|end_of_text|>"
    return TokenizersBackend.from_pretrained(directory)


@register_fault(
    detected_by="special-ids",
    is_present=lambda tokenizer: (
        get_end_of_turn_id(tokenizer)
        not in read_json(get_file_path(tokenizer, "generation_config.json"))["eos_token_id"]
    ),
    report_url="https://github.com/Blaizzy/mlx-vlm/pull/2112",
)
def build_incomplete_stop_ids(directory):
    """Remove the end-of-turn token, which is the tokenizer's EOS token, from generation_config.json."""
    tokenizer = build_llama_3(directory)
    with edit_json(directory / "generation_config.json") as config:
        config["eos_token_id"].remove(tokenizer.eos_token_id)
    return tokenizer
