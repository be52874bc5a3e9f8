"""Each faulty row of a training set is reported with its cause, and no other row is."""

import json

import pytest
from tokenizers import normalizers
from transformers import AutoTokenizer

from scripts.download_tokenizers import download_tokenizers
from tests.tool_template import TOOL_TEMPLATE
from tests.training_sets import (
    FEATURES,
    create_message,
    create_row,
    generate_rows,
    inject_rows,
    list_causes,
    list_faulty_rows,
    load_model,
)
from tokconform import check, diff

QUESTION, ANSWER = create_row("Why?", "Because.")["messages"]
OTHER_ANSWER = create_message("assistant", "No idea.")
CALL = {"type": "function", "function": {"name": "add", "arguments": {"a": 1}}}
ALPACA_TEMPLATE = (
    "{% for m in messages %}{{ '### ' + m.role + ':\n' + m.content + (eos_token if m.role == 'assistant' else '') }}"
    "{{ '\n' }}{% endfor %}{{ '### assistant:\n' if add_generation_prompt }}"
)


def replace_in_template(old, new):
    assert old in TOOL_TEMPLATE
    return TOOL_TEMPLATE.replace(old, new)


def test_only_injected_rows_are_reported():
    tokenizer = AutoTokenizer.from_pretrained(download_tokenizers() / "qwen3")
    clean_rows = generate_rows(150, ("system", "whitespace", "tools", "reasoning"))
    rows, expected = inject_rows(clean_rows, 150, list_faulty_rows(tokenizer, 2048))
    assert list_causes(check(tokenizer, corpus=rows, max_length=2048)) == expected


@pytest.mark.parametrize(
    ("name", "unsupported_features"),
    [
        ("glm4_7", ()),
        ("qwen3_6_training", ()),
        ("gptoss_training", ("parts",)),
        ("nemotron_3_nano", ("parts",)),
        ("llama3_2", ("parts", "reasoning")),
        ("gemma3_training", ("tools", "reasoning")),
    ],
)
def test_clean_rows_pass_with_exact_token_counts(name, unsupported_features):
    tokenizer = AutoTokenizer.from_pretrained(download_tokenizers() / "chat" / name)
    rows = list(generate_rows(25, set(FEATURES) - set(unsupported_features)))
    report = check(tokenizer, corpus=rows)
    assert report.ok and not list_causes(report)
    has_tags, [lengths] = name.endswith("_training"), report.corpus.lengths.values()
    outputs = [
        tokenizer.apply_chat_template(row["messages"], tools=row.get("tools"), return_assistant_tokens_mask=has_tags)
        for row in rows
    ]
    if name not in ("llama3_2", "gptoss_training"):  # they read the date, which the audit fixes
        assert set(lengths.counts_by_length) == {len(output["input_ids"]) for output in outputs}
    if has_tags:
        assert check(tokenizer, corpus=outputs).ok
        assert lengths.trained_count == sum(sum(output["assistant_masks"]) for output in outputs)


@pytest.mark.parametrize(
    ("row", "causes"),
    [
        ({"prompt": [QUESTION], "completion": [ANSWER]}, []),
        ({"prompt": "Why?", "chosen": [ANSWER], "rejected": [OTHER_ANSWER]}, []),
        ({"prompt": "Why?", "chosen": [QUESTION, ANSWER], "rejected": [QUESTION, OTHER_ANSWER]}, []),
        ({"chosen": "Human: why? Bot: because", "rejected": "Human: why? Bot: beware"}, []),
        ({"prompt": "the", "completion": " water<|im_end|>"}, []),
        ({"prompt": "<|im_start|>user\nWhy?<|im_end|>\n<|im_start|>assistant\n", "completion": "So."}, []),
        ({"prompt": "the ", "completion": "water"}, ["prompt-ids-merge"]),
        ({"prompt": "the", "completion": " <|pad|> water"}, ["control-token"]),
        ({"prompt": "<|endoftext|><|endoftext|>the", "completion": " water"}, ["doubled-bos"]),
        ({"chosen": [QUESTION, ANSWER], "rejected": [QUESTION, ANSWER]}, ["pair-equal"]),
        ({"prompt": [QUESTION], "completion": [QUESTION]}, ["no-trained-token"]),
        ({"messages": [QUESTION, ANSWER], "tools": [{"name": "a", "description": "<|im_end|>"}]}, ["control-token"]),
        ({"messages": [QUESTION, ANSWER], "tools": "[{"}, ["malformed-row"]),
        ({"messages": [QUESTION, {"role": "assistant", "text": "So."}]}, ["empty-answer", "field-dropped"]),
        ({"messages": [QUESTION, {**ANSWER, "weight": 1, "source": "forum"}]}, ["field-ignored"]),
        (create_row(None, "So."), ["missing-content"]),
        (create_row([{"type": "text", "content": "Why?"}], "So."), ["content-dropped"]),
        ({"prompt": "the", "completion": ""}, ["empty-answer"]),
        (create_row("a " * 300, "So."), ["all-answers-truncated"]),
    ],
)
def test_row_has_its_causes(model, row, causes):
    assert list_causes(check(model, corpus=[row], max_length=200)) == {cause: [1] for cause in causes}


@pytest.mark.parametrize(
    ("template", "messages", "cause"),
    [
        ("{{ raise_exception('Too long') if messages[2] }}" + TOOL_TEMPLATE, [QUESTION, ANSWER] * 2, "rejected"),
        (
            replace_in_template("{{ m.content }}", "{{ m.content[:20] }}"),
            create_row("a" * 21, "b")["messages"],
            "content-changed",
        ),
        (
            replace_in_template("call.function | tojson", "''"),
            [QUESTION, {**ANSWER, "tool_calls": [CALL]}],
            "call-dropped",
        ),
        (
            replace_in_template("{% generation %}", "{% generation %}{{ '\n' if m.tool_calls }}").replace(
                "<|im_end|>{% endgeneration %}",
                "{{ '<|im_end|>' if not m.tool_calls }}{% endgeneration %}{{ '<|im_end|>' if m.tool_calls }}",
            ),
            [QUESTION, {**ANSWER, "tool_calls": [CALL]}],
            "stop-token-not-trained",
        ),
        (
            replace_in_template("{{ m.content }}", "{{ m.content | trim if add_generation_prompt else m.content }}"),
            create_row("a ", "b")["messages"],
            "prompt-unlike-turn",
        ),
    ],
    ids=["rejected", "cut", "call", "mask", "trim"],
)
def test_template_fault_is_reported_only_on_affected_row(template, messages, cause):
    rows = [create_row("Why?", "So."), {"messages": messages}, create_row("How?", "Thus.")]
    assert list_causes(check(load_model(template), corpus=rows)) == {cause: [2]}


def test_turn_without_stop_token_fails():
    report = check(load_model(eos_token="<|endoftext|>"), corpus=[create_row("Why?", "So.")])
    assert list_causes(report) == {"turn-does-not-stop": [1]}


def test_template_without_added_tokens_is_audited():
    tokenizer, rows = load_model(ALPACA_TEMPLATE), [create_row("a", "b"), create_row("a", "b c d e f g h")]
    length = len(tokenizer.apply_chat_template(rows[1]["messages"])["input_ids"])
    assert list_causes(check(tokenizer, corpus=rows, max_length=length - 2)) == {"stop-token-truncated": [2]}


def test_damage_by_normalizer_or_vocabulary_is_reported(fixtures):
    tokenizer = load_model()
    tokenizer.backend_tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace("\t", " ")])
    rows = [create_row("a", text) for text in ("cafe\u0301", "x\u00b2", "a\tb")]
    assert list_causes(check(tokenizer, corpus=rows)) == {"characters-changed": [2], "whitespace-changed": [3]}
    rows = [{"prompt": "the", "completion": text} for text in (" water", " \u16a0")]
    assert list_causes(check(fixtures / "wordpiece", corpus=rows)) == {"unknown-token": [2]}


def test_model_without_template_is_not_evaluated(fixtures):
    report = check(fixtures / "byte-bpe", corpus=[create_row("a", "b")])
    assert report.exit_status == 2 and "no Jinja chat template" in report["training-content"].reason


def test_known_failure_accepts_one_cause(model):
    known_failures = [{"check": "training-content", "cause": "control-token", "reason": "intended"}]
    report = check(model, corpus=[create_row("<|pad|>", "b")], known_failures=known_failures)
    assert report.ok and [cause.status for cause in report.corpus.causes] == ["known"]


def test_diff_counts_changed_rows(model, tmp_path):
    rows = [create_row("a", "b"), create_row("a ", "b"), {"messages": [QUESTION, ANSWER] * 2}]
    template = "{{ raise_exception('Too long') if messages[2] }}" + replace_in_template(
        "m.content }}", "m.content | trim }}"
    )
    report = diff(model, load_model(template), corpus=rows, row_report=tmp_path / "rows.jsonl")
    entries = map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines())
    assert [(entry["row"], entry["cause"]) for entry in entries] == [
        (2, "rendered:trim"),
        (3, "raises-TemplateError"),
    ]
    assert report.corpus.differing == 2 and diff(model, load_model(), corpus=rows).ok
    extended = load_model()
    extended.add_tokens(["Because"])
    assert list_causes(diff(model, extended, corpus=rows)) == {"encoding": [3]}
