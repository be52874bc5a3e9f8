"""Tokenizers with ChatML templates."""

from transformers import GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_qwen
from tests.fault_corpus.fixture_files import load_fixture
from tests.fault_corpus.registry import register_conforming_tokenizer

CHATML_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.role == 'assistant' %}{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}"
    "{% else %}{{ m.content }}<|im_end|>{% endif %}{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
DEFAULT_SYSTEM_TEMPLATE = (
    "{% if messages[0].role != 'system' %}{{ '<|im_start|>system\\nBe brief.<|im_end|>\\n' }}{% endif %}"
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


def build_gpt2_with_template(directory, old="", new="", cls=GPT2Tokenizer):
    assert old in CHATML_TEMPLATE
    settings = {"chat_template": CHATML_TEMPLATE.replace(old, new, 1), "eos_token": "<|im_end|>"}
    return load_fixture("byte-bpe", directory, cls, tokenizer_config=lambda config: config.update(settings))


@register_conforming_tokenizer
def build_gpt2_chat(directory):
    return build_gpt2_with_template(directory)


def build_default_system_chat(directory, template=DEFAULT_SYSTEM_TEMPLATE):
    """Render a default system message when the conversation has none."""
    build_qwen(directory)
    (directory / "chat_template.jinja").write_text(template)
    return TokenizersBackend.from_pretrained(directory)


def build_qwen_with_template(directory, template):
    build_qwen(directory)
    prompt = "{% if add_generation_prompt %}<|im_start|>model{{ '\\n' }}{% endif %}"
    (directory / "chat_template.jinja").write_text(template + prompt, encoding="utf-8")
    return TokenizersBackend.from_pretrained(directory)


@register_conforming_tokenizer
def build_renamed_roles_chat(directory):
    """Render turns with a macro, rename the roles to "human" and "model", and add a default system message."""
    return build_qwen_with_template(
        directory,
        "{% macro turn(role, text) %}<|im_start|>{{ role }}{{ '\\n' }}{{ text }}<|im_end|>{{ '\\n' }}{% endmacro %}"
        "{% if messages[0].role != 'system' %}{{ turn('system', 'Answer with care.') }}{% endif %}"
        "{% for m in messages %}"
        "{{ turn({'user': 'human', 'assistant': 'model'}.get(m.role, m.role), m.content) }}{% endfor %}",
    )


@register_conforming_tokenizer
def build_alternating_roles_chat(directory):
    """Reject system messages and non-alternating roles with a clear error, as Gemma's first template does."""
    return build_qwen_with_template(
        directory,
        "{% for m in messages %}{% if m.role != loop.cycle('user', 'assistant') %}"
        "{{ raise_exception('Roles must alternate between user and assistant, starting with user.') }}{% endif %}"
        "<|im_start|>{{ loop.cycle('user', 'model') }}{{ '\\n' }}{{ m.content }}<|im_end|>{{ '\\n' }}{% endfor %}",
    )
