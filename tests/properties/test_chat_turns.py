"""Each mistake in a chat model's template or config gets the finding that names it, and valid designs get none."""

import pytest
from tokenizers import AddedToken

from tests.fault_corpus.faults.chat_turns import END_ID, EOS_ID, PAD_ID, START_ID, TAGS, build_chat_model, edit_template
from tokconform import Input, check, load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.reference_model.chat import build_training_example

PROMPT = r"assistant' ~ '\n' }}"
HEADER = r"{{ '<|turn_start|>assistant\n' }}"
REASONING_CONDITION = "if m.reasoning_content %}"
TURN_END = "-%}\n<|turn_end|>"
OTHER_TURN = r"m.role ~ '\n' ~ m.content ~ '<|turn_end|>\n'"
WITHOUT_TAGS = [("{% generation %}", ""), ("{% endgeneration %}", "")]
ALWAYS_REASONS = (
    REASONING_CONDITION + r"{{ '<think>\n' ~ m.reasoning_content",
    r"if true %}{{ '<think>\n' ~ (m.reasoning_content or '\n')",
)
DROPS_EARLIER_REASONING = (REASONING_CONDITION, "if m.reasoning_content and loop.last %}")
PROPERTY_IDS = [
    "chat-prefix",
    "chat-assistant-mask",
    "chat-stop-token",
    "chat-markers",
    "files-agree",
    "added-token-splits-words",
]


def get_outcomes(tokenizer, only):
    report = check(tokenizer, only=only, effort="quick")
    assert [result.reason for result in report.results if not result.checked or result.status == "error"] == []
    return {f"{finding.outcome} {finding.cause}" for result in report.results for finding in result.findings}


def end_turn_with(expression):
    return TURN_END, f"-%}}\n{{{{ {expression} }}}}"


def test_conforming_model_has_no_finding(tmp_path):
    assert get_outcomes(build_chat_model(tmp_path), PROPERTY_IDS) == set()


@pytest.mark.parametrize(
    ("expected", "replacements"),
    [
        ("failed incomplete-prompt", [(PROMPT, "' }}")]),
        ("failed prompt-unlike-turn", [(PROMPT, r"assistant\n' ~ ('<|pad|>' if tools else '') }}")]),
        (
            "failed prompt-unlike-turn",
            [ALWAYS_REASONS, (PROMPT, r"assistant\n' ~ ('<think></think>' if brief else '') }}")],
        ),
        (
            "failed no-generation-prompt",
            [("if add_generation_prompt", "if add_generation_prompt and messages[-1].role == 'user'")],
        ),
        ("failed prompt-ids-merge", [ALWAYS_REASONS, (PROMPT, r"assistant\n<think>\n' }}")]),
        ("failed earlier-header", [(HEADER, r"{{ '<|turn_start|>assistant' ~ ('\n' if loop.last else ' ') }}")]),
        ("failed reasoning-switch-inverted", [(PROMPT, r"assistant\n' ~ ('<think></think>' if thinking else '') }}")]),
        ("warned reasoning-prefill", [(PROMPT, r"assistant\n<think>\n' }}")]),
        ("warned user-turn-rewrites-history", [DROPS_EARLIER_REASONING]),
        ("warned tool-result-rewrites-history", [DROPS_EARLIER_REASONING]),
        (
            "warned user-turn-rewrites-history",
            [end_turn_with("eos_token if loop.last else '<|eos|>'"), (r"{{ '\n' }}", "")],
        ),
        ("warned generation-prompt-always", [("if add_generation_prompt", "if true")]),
    ],
)
def test_prefix_mistake_is_named(tmp_path, expected, replacements):
    assert expected in get_outcomes(build_chat_model(tmp_path, *replacements), "chat-prefix")


@pytest.mark.parametrize(
    ("expected", "replacements"),
    [
        ("warned no-generation-tags", WITHOUT_TAGS),
        ("failed header-trained", [(HEADER + "{% generation %}", "{% generation %}" + HEADER)]),
        ("failed stop-token-not-trained", [("<|turn_end|>{% endgeneration %}", "{% endgeneration %}<|turn_end|>")]),
        (
            "failed reasoning-not-trained",
            [("{% generation %}", ""), ("{{- m.content or", "{%- generation %}{{- m.content or")],
        ),
        (
            "failed call-not-trained",
            [("{%- for call", "{%- endgeneration %}{%- for call"), (TURN_END, "-%}{% generation %}<|turn_end|>")],
        ),
        (
            "failed tool-result-trained",
            [(r"tool\n' ~ m.content ~", r"tool\n' }}{% generation %}{{ m.content }}{% endgeneration %}{{")],
        ),
    ],
)
def test_mask_mistake_is_named_with_and_without_vocabulary(tmp_path, expected, replacements):
    outcomes = get_outcomes(build_chat_model(tmp_path, *replacements), "chat-assistant-mask")
    assert {outcome for outcome in outcomes if outcome.startswith("failed") or outcome == expected} == {expected}
    assert get_outcomes(tmp_path / "chat_template.jinja", "chat-assistant-mask") == outcomes


@pytest.mark.parametrize(
    ("expected", "replacement"),
    [
        ("failed malformed-marker", ("</think>", "</think")),
        ("failed doubled-marker", ("{{ bos_token }}", "{{ bos_token * 2 }}")),
        ("failed unbalanced-markers", ("<call>", "")),
        ("failed unbalanced-markers", (OTHER_TURN, r"m.role ~ '\n' ~ m.content ~ '<|eos|>\n'")),
        ("failed end-marker-differs", (OTHER_TURN, r"m.role ~ '\n' ~ m.content ~ ('' if tools else '<|turn_end|>\n')")),
        ("failed header-joins-text", (r"tool\n", "tool")),
        ("failed separator-differs", (OTHER_TURN, OTHER_TURN.replace(r"'\n'", r"('\n' if loop.first else ' ')"))),
        ("failed separator-differs", (r"{{ '\n' }}", "")),
        ("failed roles-alike", (OTHER_TURN, OTHER_TURN.replace("m.role", "'assistant'"))),
        ("failed roles-alike", (r"tool\n", r"assistant\n<result>")),
        ("warned marker-resembles-token", ("<call>{{ call.function | tojson }}</call>", "<calls>{{ call }}</calls>")),
        ("failed marker-not-a-token", ("<|turn_start|>tools", "<|tool_list|><|turn_start|>tools")),
        ("failed bos-missing", ("{{ bos_token }}", "{{ '' if tools else bos_token }}")),
        ("failed roles-alike", (OTHER_TURN, OTHER_TURN.replace("m.role", "'system'"))),
        ("failed end-marker-missing", (OTHER_TURN, r"m.role ~ '\n' ~ m.content")),
        ("failed wrong-newline", (r"tool\n", r"tool\\n")),
        ("failed call-unlike-instructions", (r"tools\n", r"tools\nWrite each call in <function_call> tags.")),
        ("warned bos-repeated", (HEADER, "{{ bos_token }}" + HEADER)),
        ("warned stray-whitespace", (HEADER, "\n    " + HEADER)),
    ],
)
def test_marker_mistake_is_named(tmp_path, expected, replacement):
    assert expected in get_outcomes(build_chat_model(tmp_path, replacement), "chat-markers")


def test_empty_turn_may_have_a_channel_and_another_stop_token_when_last(tmp_path):
    channel = ("{% generation %}", "{% generation %}<|pad|>final<|bos|>")
    ending = end_turn_with("'<|eos|>' if loop.last or m.tool_calls else '<|turn_end|>'")
    files = {name: {"eos_token_id": EOS_ID} for name in ("config.json", "generation_config.json")}
    files["tokenizer_config.json"] = {"eos_token": "<|eos|>"}
    model = build_chat_model(tmp_path, ending, channel, files=files)
    assert get_outcomes(model, ["chat-assistant-mask", "chat-stop-token"]) == set()


def test_one_token_may_be_both_bos_and_eos(tmp_path):
    files = {"tokenizer_config.json": {"bos_token": "<|eos|>", "eos_token": "<|eos|>"}}
    model = build_chat_model(tmp_path, (r"{{ '\n' }}", r"{{ eos_token ~ '\n' }}"), files=files)
    assert get_outcomes(model, "chat-markers") == set()


@pytest.mark.parametrize(
    ("expected", "tokens"),
    [
        ("failed marker-not-a-token", TAGS[1:]),
        ("failed parser-marker-is-special", [AddedToken(tag, special="think" in tag) for tag in TAGS]),
        ("warned marker-strips-newline", [AddedToken(tag, rstrip=True) for tag in TAGS]),
        ("failed inside-words", [*TAGS, "ing"]),
        ("warned inside-few-words", [*TAGS, "ki"]),
        (None, [*TAGS, AddedToken("ng", single_word=True)]),
    ],
)
def test_added_token_mistake_is_named(tmp_path, expected, tokens):
    outcomes = get_outcomes(build_chat_model(tmp_path, tokens=tokens), ["chat-markers", "added-token-splits-words"])
    assert outcomes == {expected} - {None}


@pytest.mark.parametrize(
    ("expected", "replacements", "files"),
    [
        ("failed stop-token-not-in-generation_config.json", [], {"generation_config.json": {"eos_token_id": EOS_ID}}),
        ("failed stop-token-not-in-generation_config.json", [], {"generation_config.json": {"eos_token_id": None}}),
        (
            "warned stop-token-not-in-config.json",
            [],
            {"config.json": {"eos_token_id": None, "text_config": {"eos_token_id": EOS_ID}}},
        ),
        ("warned stop-token-not-in-eos_token", [], {"tokenizer_config.json": {"eos_token": "<|eos|>"}}),
        ("failed call-does-not-stop", [end_turn_with("'' if m.tool_calls else '<|turn_end|>'")], {}),
        ("failed stops-early", [("</think>", "</think><|turn_end|>")], {}),
        (None, [end_turn_with("'<|eos|>' if m.tool_calls else '<|turn_end|>'")], {}),
    ],
)
def test_stop_token_mistake_is_named(tmp_path, expected, replacements, files):
    assert get_outcomes(build_chat_model(tmp_path, *replacements, files=files), "chat-stop-token") == {expected} - {
        None
    }


@pytest.mark.parametrize(
    ("expected", "file_name", "values"),
    [
        ("failed added-token-ids", "added_tokens.json", {"<think>": START_ID}),
        (
            "warned added-token-flags",
            "tokenizer_config.json",
            {"added_tokens_decoder": {END_ID: {"content": "<|turn_end|>", "special": True, "lstrip": True}}},
        ),
        ("failed token-not-in-tokenizer.json", "tokenizer_config.json", {"eos_token": "<|turn-end|>"}),
        ("warned extra-special-tokens-list", "tokenizer_config.json", {"extra_special_tokens": ["<|turn_start|>"]}),
        ("warned class-needs-transformers-5", "tokenizer_config.json", {"tokenizer_class": "TokenizersBackend"}),
        ("warned max-length", "tokenizer_config.json", {"model_max_length": 32768}),
        ("warned model-configs-differ", "config.json", {"bos_token_id": PAD_ID}),
        ("failed id-of-ordinary-token", "generation_config.json", {"eos_token_id": [END_ID, 40]}),
        ("failed id-type", "generation_config.json", {"eos_token_id": "<|turn_end|>"}),
        ("failed stop-token-suppressed", "generation_config.json", {"suppress_tokens": [END_ID]}),
        (
            "failed template-in-chat_template.json",
            "chat_template.json",
            {"chat_template": edit_template((PROMPT, "' }}"))},
        ),
        (
            "warned template-in-chat_template.json",
            "chat_template.json",
            {"chat_template": edit_template(("<call>", ""))},
        ),
        (None, "tokenizer_config.json", {"chat_template": "{# The same output. #}" + edit_template()}),
    ],
)
def test_disagreement_between_files_is_named(tmp_path, expected, file_name, values):
    assert get_outcomes(build_chat_model(tmp_path, files={file_name: values}), "files-agree") == {expected} - {None}


def test_media_token_id_must_match_its_named_token(tmp_path):
    files = {"config.json": {"image_token_id": PAD_ID}, "tokenizer_config.json": {"image_token": "<|eos|>"}}
    assert get_outcomes(build_chat_model(tmp_path, files=files), "files-agree") == {"failed id-of-named-token"}


@pytest.mark.parametrize("replacements", [[], [DROPS_EARLIER_REASONING]], ids=["prefix-preserving", "rewrites history"])
def test_derived_mask_equals_the_mask_of_generation_tags(tmp_path, replacements):
    call = {"type": "function", "function": {"name": "add", "arguments": {"a": 1}}}
    messages = [
        {"role": "user", "content": "same"},
        {"role": "assistant", "content": "same", "reasoning_content": "first"},
        {"role": "user", "content": ""},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "add"},
        {"role": "assistant", "content": "same ", "reasoning_content": "last"},
    ]
    tagged, derived = (
        build_training_example(TokenizerUnderTest(load(build_chat_model(tmp_path, *edits))), Input(messages=messages))
        for edits in (replacements, replacements + WITHOUT_TAGS)
    )
    assert (tagged.has_generation_tags, derived.has_generation_tags) == (True, False)
    assert derived.mask == tagged.mask
    offsets = derived.offsets
    assert [derived.rendered[offsets[span[0]][0] : offsets[span[-1]][1]] for span in derived.spans[1:]] == [
        '<call>{"name": "add", "arguments": {"a": 1}}</call><|turn_end|>',
        "<think>\nlast</think>same <|turn_end|>",
    ]
