"""Faults in the preprocessing of a training set are found in its ids, labels and masks."""

import random
from pathlib import Path

import pytest
from datasets import Dataset
from transformers import AutoTokenizer, DataCollatorForLanguageModeling, DataCollatorWithFlattening

from tests.training_sets import create_row, list_causes, load_model
from tokconform import check

BOS, PAD = 656, 657
MESSAGES = create_row("the water is low", "we sold the cat")["messages"] * 2


@pytest.fixture
def ids_and_mask(model):
    output = model.apply_chat_template(MESSAGES, return_assistant_tokens_mask=True)
    return output["input_ids"], output["assistant_masks"]


def create_columns(ids, mask, **columns):
    return {"input_ids": ids, "labels": [id if flag else -100 for id, flag in zip(ids, mask, strict=True)], **columns}


def shift_labels(ids, mask):
    return {"input_ids": ids, "labels": [*create_columns(ids, mask)["labels"][1:], -100]}


FAULTS = {
    "doubled-bos": lambda ids, mask: create_columns([BOS, BOS, *ids], [0, 0, *mask]),
    "id-outside-vocabulary": lambda ids, mask: create_columns([660, *ids], [0, *mask]),
    "labels-shifted": shift_labels,
    "labels-differ": lambda ids, mask: {"input_ids": ids, "labels": mask},
    "padding-trained": lambda ids, mask: create_columns([*ids, PAD], [*mask, 1]),
    "padding-trained/left": lambda ids, mask: create_columns(
        [PAD, *ids], [1, *mask], attention_mask=[0] + [1] * len(ids)
    ),
    "no-trained-token": lambda ids, mask: create_columns(ids, [0] * len(ids)),
    "mask-shifted": lambda ids, mask: {"input_ids": ids, "loss_mask": [*mask[1:], 0]},
    "mask-shifted/right": lambda ids, mask: create_columns(ids, [0, *mask[:-1]]),
    "stop-token-not-trained": lambda ids, mask: create_columns(ids, [*mask[:-2], 0, 0]),
    "answer-partly-trained": lambda ids, mask: create_columns(ids, [*mask[:-3], 0, 0, 0]),
    "stop-token-missing": lambda ids, mask: create_columns(ids[:-3], mask[:-3]),
    "prompt-trained": lambda ids, mask: create_columns(ids, [0] * 6 + [1] * (len(ids) - 6)),
    "every-token-trained": lambda ids, mask: {"input_ids": ids, "labels": ids},
    "malformed-row": lambda ids, mask: {"input_ids": ids, "labels": ids[1:]},
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_found_alone_and_packed(model, ids_and_mask, name):
    ids, mask = ids_and_mask
    clean, faulty = create_columns(ids, mask), FAULTS[name](ids, mask)
    rows, expected = [clean, faulty, clean], [2]
    if faulty.keys() == clean.keys() and name not in ("no-trained-token", "labels-shifted"):
        lengths = [len(ids), len(faulty["input_ids"]), len(ids)]
        rows.append({key: clean[key] + faulty[key] + clean[key] for key in clean} | {"seq_lengths": lengths})
        expected.append(4)
    assert list_causes(check(model, corpus=rows)) == {name.partition("/")[0]: expected}


def test_valid_masks_pass(model, ids_and_mask):
    ids, mask = ids_and_mask
    start = len(model.apply_chat_template(MESSAGES[:3], add_generation_prompt=True)["input_ids"])
    rows = [
        {"input_ids": ids, "completion_mask": [0] * start + [1] * (len(ids) - start)},
        {"input_ids": ids},
        create_columns([PAD, BOS, *ids, PAD], [0, 0, *mask, 0]),
        create_columns(ids * 2, mask * 2),
    ]
    report = check(model, corpus=rows)
    assert report.ok and not list_causes(report)


def test_plain_text_needs_trained_eos():
    tokenizer = load_model(None, eos_token="<|endoftext|>", pad_token="<|endoftext|>")
    rows = [
        create_columns([5, 6, 7, 8, BOS, BOS], [0, 0, 1, 1, 1, 0]),
        create_columns([5, 6, 7, 8, BOS, BOS], [0, 0, 1, 1, 0, 0]),
        create_columns([5, 6, 7, 8, BOS, BOS], [0, 0, 1, 1, 1, 1]),
        create_columns([5, 6, 7, 8], [0, 0, 1, 1]),
        create_columns([5, 6, 7], [1, 1, 1]),
    ]
    expected = {"stop-token-not-trained": [2], "padding-trained": [3], "stop-token-missing": [4, 5]}
    assert list_causes(check(tokenizer, corpus=rows)) == expected


def generate_documents(lengths, suffix=()):
    generator = random.Random(0)
    return [{"input_ids": [*generator.choices(range(BOS), k=length), *suffix]} for length in lengths]


@pytest.mark.parametrize("options", [{"template": None}, {}], ids=["base", "chat"])
def test_only_fixed_length_blocks_need_no_eos(options):
    tokenizer = load_model(**options)
    for lengths in ([32], [32, 32, 32], [32, 32, 7], [32, 7, 32], [*[32] * 12, 7, *[32] * 12, 9]):
        assert check(tokenizer, corpus=generate_documents(lengths)).ok
    assert list_causes(check(tokenizer, corpus=generate_documents([9, 30, 17]))) == {"stop-token-missing": [1, 2, 3]}
    rows = [*generate_documents([9, 17], [tokenizer.eos_token_id]), *generate_documents([32, 12, 32])]
    assert list_causes(check(tokenizer, corpus=rows)) == {"stop-token-missing": [4]}
    assert list_causes(check(tokenizer, corpus=rows[:4], max_length=32)) == {"stop-token-missing": [4]}


def test_collated_remainder_needs_no_eos():
    tokenizer = load_model(None, pad_token="<|im_end|>")
    pad_rows = DataCollatorForLanguageModeling(tokenizer, mlm=False, return_tensors="np")
    blocks = generate_documents([32, 32, 32, 7])
    assert check(tokenizer, corpus=[pad_rows(blocks)]).ok
    assert check(tokenizer, corpus=[DataCollatorWithFlattening(return_tensors="np")(blocks)]).ok
    blocks[-1]["input_ids"].append(tokenizer.eos_token_id)
    assert list_causes(check(tokenizer, corpus=[pad_rows(blocks)])) == {"stop-token-not-trained": [4]}


def test_truncated_completions_are_not_blocks(model):
    masks = [[0] * prompt_length + [1] * (32 - prompt_length) for prompt_length in (5, 32, 9)]
    rows = [{**row, "completion_mask": mask} for row, mask in zip(generate_documents([32] * 3), masks, strict=True)]
    assert list_causes(check(model, corpus=rows)) == {"stop-token-missing": [1, 3], "no-trained-token": [2]}


def test_wrapped_row_passes_alone_in_its_chunk(model, monkeypatch):
    monkeypatch.setattr("tokconform.corpus.chunks._MAX_CHUNK_ROWS", 1)
    output = model.apply_chat_template(MESSAGES * 8, return_assistant_tokens_mask=True)
    ids, mask = output["input_ids"], output["assistant_masks"]
    rows = [create_columns(ids[start : start + 17], mask[start : start + 17]) for start in range(0, len(ids), 17)]
    assert list_causes(check(model, corpus=rows)) == {}


def test_ids_beside_their_source_are_audited(model, ids_and_mask):
    ids, _ = ids_and_mask
    for source in ({"text": "a"}, {"messages": MESSAGES}, {"prompt": "the", "completion": " water"}):
        rows = [{**source, "input_ids": values} for values in (ids, [BOS, BOS, *ids], [*ids, 660])]
        assert list_causes(check(model, corpus=rows)) == {"doubled-bos": [2], "id-outside-vocabulary": [3]}
    rows = [{**create_row("<|pad|>", "b"), "input_ids": ids}]
    report = check(model, corpus=rows)
    assert list_causes(report) == {"control-token": [1]}
    assert [item.counts_by_length for item in report.corpus.lengths.values()] == [{len(ids): 1}]
    assert check(model, corpus=rows, column="input_ids").ok


def test_report_names_ids_of_classifier_as_unread(model):
    report = check(model, corpus=[{"text": "a", "labels": 1, "input_ids": [5]}], only="round-trip")
    assert report.ok and "without the input_ids" in report.corpus.layouts["corpus"]


@pytest.mark.parametrize("column", ["label", "labels"])
def test_ids_with_class_label_need_no_eos(model, column, tmp_path):
    rows = [{**row, column: 0} for row in (*generate_documents([9, 30, 17]), {"input_ids": [660]})]
    Dataset.from_list(rows).to_parquet(tmp_path / "rows.parquet")
    for corpus in (rows, tmp_path / "rows.parquet"):
        assert list_causes(check(model, corpus=corpus)) == {"id-outside-vocabulary": [4]}


@pytest.mark.parametrize("name", ["bert", "seq2seq", "causal"])
def test_only_labels_of_causal_model_are_audited(name):
    if name == "bert":
        tokenizer = AutoTokenizer.from_pretrained(Path(__file__).parents[2] / "fixtures/wordpiece")
    else:
        tokenizer = load_model(None, add_eos_token=True, bos_token="<|endoftext|>" if name == "causal" else None)
    ids = tokenizer.encode("the water is low")
    rows = [{"input_ids": ids, "labels": labels} for labels in ([1] * len(ids), ids[1:])] + [{"input_ids": [10**6]}]
    expected = {"labels-differ": [1], "malformed-row": [2]} if name == "causal" else {"labels-not-audited": [1, 2]}
    assert list_causes(check(tokenizer, corpus=rows)) == {**expected, "id-outside-vocabulary": [3]}


@pytest.mark.parametrize("source", [{"text": "a"}, {"messages": MESSAGES}], ids=["text", "messages"])
def test_ids_after_sample_are_not_ignored(model, source, monkeypatch):
    monkeypatch.setattr("tokconform.corpus.json_reader.SAMPLE_ROWS", 2)
    rows, [column] = [source, source, {**source, "input_ids": [660]}], source
    only = "round-trip" if column == "text" else "training-*"
    report = check(model, corpus=rows, only=only)
    assert report.exit_status == 2 and "row 3 has input_ids" in str(report)
    assert check(model, corpus=rows, only=only, column=column).ok
    rows = [{"input_ids": None, **row} for row in rows]
    assert list_causes(check(model, corpus=rows)) == {"malformed-row": [1, 2], "id-outside-vocabulary": [3]}


def test_newline_after_stop_token_may_be_truncated(model, ids_and_mask):
    ids, mask = ids_and_mask
    rows = [create_columns(ids, [*mask[:-1], 1])]
    assert check(model, corpus=rows, max_length=len(ids) - 1).ok
    assert list_causes(check(model, corpus=rows, max_length=len(ids) - 2)) == {"stop-token-truncated": [1]}
