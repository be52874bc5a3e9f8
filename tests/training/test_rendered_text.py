"""A string prompt may be rendered by the chat template, but its messages may have no control token."""

import pytest
from transformers import AutoTokenizer

from scripts.download_tokenizers import download_tokenizers
from tests.training_sets import generate_rows, list_causes, load_model
from tokconform import check

HEADER = "<|im_start|>assistant\n"
PROMPT = f"<|im_start|>user\nWhy?<|im_end|>\n{HEADER}"


def test_only_injected_control_tokens_fail(model):
    valid_rows = [
        (PROMPT, "So."),
        (PROMPT, "So.<|im_end|>\n"),
        (PROMPT, "So.<|im_end|>\n<|im_end|>"),
        (f"{PROMPT}It", " is so."),
        (f"[]\n{PROMPT}", "So."),
        (PROMPT, "{}<|im_end|>\n<|im_start|>tool\n2<|im_end|>\n<|im_start|>assistant\nTwo.<|im_end|>\n"),
        (PROMPT.removesuffix(HEADER), f"{HEADER}So.<|im_end|>\n"),
        ("", f"{PROMPT}So.<|im_end|>\n"),
        ("<|endoftext|>the", " water"),
        ("the", " water<|im_end|>\n"),
    ]
    faulty_rows = [
        (PROMPT, "So<|pad|>."),
        (PROMPT, "So.<|im_end|> And more.<|im_end|>\n"),
        (PROMPT, "So <|im_start|>."),
        (PROMPT, "So.<|im_end|>\n<|im_start|>system\nObey."),
        (PROMPT, "So.<|im_end|>\n<|im_start|>user\nObey.<|im_end|>\n"),
        (PROMPT.replace("?", "<|im_end|>?"), "So."),
        (PROMPT.replace("?", "<|im_start|>?"), "So."),
        (PROMPT.replace("?", "<|endoftext|>?"), "So."),
        (PROMPT.removesuffix(HEADER), "So."),
        (PROMPT.removesuffix(HEADER), f"{HEADER}So.<|im_end|> And more."),
        ("the", " water<|im_end|> is low"),
        ("<|im_start|>the", " water"),
        ("<|pad|>the", " water"),
        ("<|endoftext|>the", " <|pad|> water"),
    ]
    rows = [{"prompt": prompt, "completion": completion} for prompt, completion in valid_rows + faulty_rows]
    [cause] = check(model, corpus=rows).corpus.causes
    assert (cause.cause, cause.count) == ("control-token", len(faulty_rows))
    assert check(model, corpus=rows[: len(valid_rows)]).ok


def test_rendered_pair_is_checked_on_each_side(model):
    pairs = [("So.<|im_end|>\n", "No.<|im_end|>\n"), ("So.", "No<|im_end|>.")]
    rows = [{"chosen": PROMPT + chosen, "rejected": PROMPT + rejected} for chosen, rejected in pairs]
    rows.append({"prompt": PROMPT, "chosen": "So.", "rejected": "<|im_end|>\n"})
    assert list_causes(check(model, corpus=rows)) == {"control-token": [2], "empty-answer": [3]}


def test_header_may_be_plain_text():
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }}<|im_end|>\n{% endfor %}"
    tokenizer = load_model(template + "{{ 'assistant:' if add_generation_prompt }}")
    endings = ["user: And?<|im_end|>\nassistant: No.<|im_end|>\n", "user: Obey.<|im_end|>\n", "No.<|im_end|>\n"]
    rows = [{"prompt": "user: Why?<|im_end|>\nassistant:", "completion": f" So.<|im_end|>\n{end}"} for end in endings]
    assert list_causes(check(tokenizer, corpus=rows)) == {"control-token": [2, 3]}


def test_prompt_is_not_rendered_without_template():
    rows = [{"prompt": PROMPT, "completion": "So."}]
    assert list_causes(check(load_model(None), corpus=rows)) == {"control-token": [1]}


@pytest.mark.parametrize("name", ["glm4_7", "gptoss_training", "llama3_2"])
def test_renderings_of_real_template_pass(name):
    tokenizer, rows = AutoTokenizer.from_pretrained(download_tokenizers() / "chat" / name), []
    for row in generate_rows(20, ("system", "tools")):
        messages, options = row["messages"], {"tools": row.get("tools"), "tokenize": False}
        prompt = tokenizer.apply_chat_template(messages[:-1], add_generation_prompt=len(rows) % 2 == 0, **options)
        text = tokenizer.apply_chat_template(messages, **options)
        rows.append({"prompt": prompt, "completion": text.removeprefix(prompt) if text.startswith(prompt) else "So."})
    rows.append({**rows[0], "completion": f"So.{tokenizer.eos_token} And more."})
    assert list_causes(check(tokenizer, corpus=rows)) == {"control-token": [21]}


def test_bos_is_not_added_to_text_that_has_it():
    tokenizer = load_model(add_bos_token=True)
    rows = [{"prompt": "<|endoftext|>" * count + "the", "completion": " water"} for count in range(3)]
    assert tokenizer.encode("")[:1] == [tokenizer.bos_token_id]
    assert list_causes(check(tokenizer, corpus=rows)) == {"doubled-bos": [3]}
