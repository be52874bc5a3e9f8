"""Faults in the prompt, loss mask, stop tokens, markers and config files of a model that reasons and calls tools."""

from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from tests.fault_corpus.fixture_files import edit_json, write_json
from tests.fault_corpus.registry import register_fault

SPECIAL_TOKENS = ["<|bos|>", "<|pad|>", "<|eos|>", "<|turn_start|>", "<|turn_end|>"]
BOS_ID, PAD_ID, EOS_ID, START_ID, END_ID = range(5)
TAGS = ["<think>", "</think>", "<call>", "</call>"]
MERGES = [("Ċ", "Ċ"), ("i", "n"), ("in", "g"), ("r", "ing"), ("k", "ing"), ("s", "ing")]
TEMPLATE = r"""{{ bos_token }}
{%- if tools %}{{ '<|turn_start|>tools\n' ~ tools | tojson ~ '<|turn_end|>\n' }}{% endif %}
{%- for m in messages %}
{%- if m.role == 'assistant' %}{{ '<|turn_start|>assistant\n' }}{% generation %}
{%- if m.reasoning_content %}{{ '<think>\n' ~ m.reasoning_content ~ '</think>' }}{% endif %}
{{- m.content or '' }}
{%- for call in m.tool_calls or [] %}<call>{{ call.function | tojson }}</call>{% endfor -%}
<|turn_end|>{% endgeneration %}{{ '\n' }}
{%- elif m.role == 'tool' %}{{ '<|turn_start|>tool\n' ~ m.content ~ '<|turn_end|>\n' }}
{%- else %}{{ '<|turn_start|>' ~ m.role ~ '\n' ~ m.content ~ '<|turn_end|>\n' }}{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|turn_start|>assistant' ~ '\n' }}{% endif %}"""


def edit_template(*replacements):
    template = TEMPLATE
    for old, new in replacements:
        assert template.count(old) == 1, old
        template = template.replace(old, new)
    return template


def build_chat_model(directory, *replacements, tokens=TAGS, files=None):
    """Write and load a model. `files` maps the name of a JSON file to the keys to set in it."""
    pieces = [*SPECIAL_TOKENS, *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, MERGES)]
    tokenizer = Tokenizer(models.BPE({piece: id for id, piece in enumerate(pieces)}, MERGES))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    tokenizer.add_tokens(tokens)
    tokenizer.save(str(directory / "tokenizer.json"))
    (directory / "chat_template.jinja").write_text(edit_template(*replacements), "utf-8")
    ids = {"bos_token_id": BOS_ID, "pad_token_id": PAD_ID, "eos_token_id": [END_ID, EOS_ID]}
    roles = {"bos_token": "<|bos|>", "pad_token": "<|pad|>", "eos_token": "<|turn_end|>"}
    write_json(directory / "tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast", **roles})
    write_json(directory / "config.json", {"max_position_embeddings": 8192, **ids})
    write_json(directory / "generation_config.json", ids)
    for name, values in (files or {}).items():
        if not (directory / name).exists():
            write_json(directory / name, {})
        with edit_json(directory / name) as document:
            document.update(values)
    return PreTrainedTokenizerFast.from_pretrained(directory)


@register_fault(detected_by="chat-prefix", effort="quick")
def build_prompt_without_header_newline(directory):
    """End the generation prompt before the newline of the assistant's header."""
    return build_chat_model(directory, (r"assistant' ~ '\n' }}", "assistant' }}"))


@register_fault(detected_by="chat-assistant-mask", effort="quick")
def build_untrained_stop_token(directory):
    """Close the generation block before the stop token."""
    return build_chat_model(directory, ("<|turn_end|>{% endgeneration %}", "{% endgeneration %}<|turn_end|>"))


@register_fault(detected_by="chat-stop-token", effort="quick")
def build_call_without_stop_token(directory):
    """End a turn with a tool call with a token that no file lists as a stop token."""
    return build_chat_model(
        directory, ("-%}\n<|turn_end|>", "-%}\n{{ '<|pad|>' if m.tool_calls else '<|turn_end|>' }}")
    )


@register_fault(detected_by="chat-markers", effort="quick")
def build_unclosed_tool_call(directory):
    """Omit the tag that closes a tool call."""
    return build_chat_model(directory, ("</call>", ""))


@register_fault(detected_by="chat-markers", effort="quick")
def build_special_call_tags(directory):
    """Make the tags of a tool call special, so that decoding removes them."""
    return build_chat_model(directory, tokens=[AddedToken(tag, special="call" in tag) for tag in TAGS])


@register_fault(detected_by="added-token-splits-words", effort="quick")
def build_added_token_inside_words(directory):
    """Add a suffix as a token, which then matches inside every word that has it."""
    return build_chat_model(directory, tokens=[*TAGS, "ng"])


@register_fault(detected_by="files-agree", effort="quick")
def build_outdated_template_in_config(directory):
    """Keep a template without BOS in tokenizer_config.json, which llama.cpp's converter prefers."""
    config = {"chat_template": edit_template(("{{ bos_token }}", ""))}
    return build_chat_model(directory, files={"tokenizer_config.json": config})
