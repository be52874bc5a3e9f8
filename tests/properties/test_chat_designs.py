"""Each valid chat template design passes, and a similar faulty template fails."""

import json
import shutil

import pytest

from tokconform import Input, check, load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.suite.digests import compute_fingerprint

MARKERS = ["<|start|>", "<|end|>", "<|return|>", "<|user|>", "<|system|>", "<|assistant|>"]
GENERATION_PROMPT = "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"


def create_template(content="{{ m.content }}", turn_suffix="<|return|>", messages="messages", prefix=""):
    turn = f"<|start|>{{{{ m.role }}}}\n{content}{turn_suffix}"
    return f"{prefix}{{% for m in {messages} %}}{turn}{{% endfor %}}{GENERATION_PROMPT}"


@pytest.fixture
def model_loader(fixtures):
    def load_with_template(template, eos_token="<|return|>"):
        return load(fixtures / "byte-bpe", chat_template=template, eos_token=eos_token, extra_special_tokens=MARKERS)

    return load_with_template


def get_outcomes(tokenizer, property_id):
    result = check(tokenizer, only=property_id)[property_id]
    assert result.checked
    return {(finding.outcome, finding.cause.partition(":")[0]) for finding in result.findings}


def test_template_uses_fixed_date(model_loader):
    tokenizer = model_loader(create_template(prefix="{{ strftime_now('%d %b %Y') }}"))
    assert tokenizer.run(Input(messages=[{"role": "user", "content": "a"}]))["rendered"].startswith("01 Jan 2025")


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (create_template("{{ m.content | replace('<|', '< |') }}"), set()),
        (create_template("{{ m.content | replace('<', '&lt;') }}"), {"failed"}),
        (create_template("{% for part in m.content %}{{ part.text }}{% endfor %}"), set()),
        (create_template("{% for part in m.content if m.role == 'user' %}{{ part.text }}{% endfor %}"), {"failed"}),
        (create_template("{{ m.text }}"), {"failed"}),
        (create_template("{% if m.role != 'system' or loop.first %}{{ m.content }}{% endif %}"), {"warned"}),
        (create_template("{% if m.role != 'system' %}{{ m.content }}{% endif %}"), {"failed"}),
    ],
    ids=[
        "escaped marker",
        "escaped as HTML",
        "parts",
        "parts of the user only",
        "no content",
        "first system message only",
        "no system message",
    ],
)
def test_dropped_content_fails_except_for_extra_system_messages(model_loader, template, expected):
    assert {outcome for outcome, _ in get_outcomes(model_loader(template), "chat-keeps-content")} == expected


@pytest.mark.parametrize(
    ("turn_suffix", "expected"),
    [
        ("{% if loop.last and m.role == 'assistant' %}<|return|>{% else %}<|end|>{% endif %}", set()),
        (
            "<|end|>{% if loop.last and m.role == 'assistant' %}<|return|>{% endif %}",
            {("failed", "turn-does-not-stop")},
        ),
        ("<|end|>", {("failed", "turn-does-not-stop")}),
        ("{% if not loop.last %}<|return|>{% endif %}", {("failed", "last-turn-does-not-stop")}),
    ],
)
def test_stop_token_may_replace_the_marker_of_the_last_turn(model_loader, turn_suffix, expected):
    assert get_outcomes(model_loader(create_template(turn_suffix=turn_suffix)), "chat-stop-token") == expected


def test_generation_may_stop_at_the_header_of_the_next_turn(model_loader):
    template = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}"
    assert get_outcomes(model_loader(template, eos_token="<|user|>"), "chat-stop-token") == set()


@pytest.mark.parametrize(("prefix", "expected"), [("{# <|note|> #}", set()), ("<|note|>", {("warned", "no-token")})])
def test_marker_in_comment_needs_no_token(model_loader, prefix, expected):
    assert get_outcomes(model_loader(create_template(prefix=prefix)), "chat-markers-known") == expected


@pytest.mark.parametrize(
    ("templates", "expected"),
    [
        ({"tool_use": "{% for tool in tools %}{{ tool.function.name }}{% endfor %}" + create_template()}, []),
        ({"default": create_template(), "rag": "{% for m in messages %}{{ m.content "}, ["template-rag"]),
        ({"default": create_template(), "rag": create_template("")}, ["template-rag"]),
        ({"default": create_template(), "tool_use": "{{ 'def ' + tools[0].name }}" + create_template()}, []),
    ],
    ids=["no default", "syntax error", "content dropped", "custom tool format"],
)
def test_every_named_template_is_evaluated(fixtures, tmp_path, templates, expected):
    shutil.copytree(fixtures / "byte-bpe", model := tmp_path / "model")
    config = json.loads((model / "tokenizer_config.json").read_bytes())
    config["chat_template"] = [{"name": name, "template": template} for name, template in templates.items()]
    (model / "tokenizer_config.json").write_text(json.dumps(config))
    result = check(model, only="chat-keeps-content", effort="quick")["chat-keeps-content"]
    assert result.checked and [finding.cause for finding in result.findings] == expected


def test_version_1_fingerprint_of_date_template_is_unchanged(fixtures):
    tokenizer = load(fixtures / "byte-bpe", chat_template="{{ strftime_now('%Y') }}{{ messages[0].content }}")
    fingerprint = compute_fingerprint(TokenizerUnderTest(tokenizer), ["chat"], version=1)
    assert fingerprint.parts == {"chat": "9aebd306fbce11c4"}  # from 0.2.0
