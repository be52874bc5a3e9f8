"""The audit of what the collators of trl and transformers produce."""

from functools import partial

import pytest

from tests.training_sets import generate_rows, list_causes, load_model
from tokconform import check

pytestmark = pytest.mark.needs("torch")


@pytest.fixture(scope="module")
def examples(model):
    outputs = (
        model.apply_chat_template(row["messages"], tools=row.get("tools"), return_assistant_tokens_mask=True)
        for row in generate_rows(12)
    )
    return [
        {"input_ids": ids, "labels": [id if flag else -100 for id, flag in zip(ids, mask, strict=True)]}
        for ids, mask in ((output["input_ids"], output["assistant_masks"]) for output in outputs)
    ]


def audit_batches(tokenizer, collator, examples):
    from torch.utils.data import DataLoader

    return list_causes(check(tokenizer, corpus=DataLoader(examples, batch_size=4, collate_fn=collator)))


@pytest.mark.parametrize("pad_token", ["<|pad|>", "<|im_end|>"])
@pytest.mark.parametrize("strategy", [None, "bfd", "wrapped"])
@pytest.mark.parametrize("padding_free", [False, True])
def test_trl_batches_pass(examples, pad_token, strategy, padding_free):
    from datasets import Dataset
    from trl import pack_dataset
    from trl.trainer.sft_trainer import DataCollatorForLanguageModeling

    tokenizer, dataset = load_model(pad_token=pad_token), Dataset.from_list(examples)
    if strategy:
        dataset = pack_dataset(dataset, 4000 if strategy == "bfd" else 700, strategy)
        assert check(tokenizer, corpus=dataset).ok
    collator = DataCollatorForLanguageModeling(tokenizer.pad_token_id, padding_free, pad_to_multiple_of=8)
    assert audit_batches(tokenizer, collator, dataset) == {}


def test_trl_preference_batch_is_audited(model):
    from trl.trainer.dpo_trainer import DataCollatorForPreference

    prompt_ids = model.apply_chat_template([{"role": "user", "content": "a"}], add_generation_prompt=True)["input_ids"]
    example = {
        "prompt_ids": prompt_ids,
        "chosen_ids": model.encode("b<|im_end|>\n"),
        "rejected_ids": model.encode("c d e f<|im_end|>\n"),
    }
    create_collator = partial(DataCollatorForPreference, model.pad_token_id)
    assert audit_batches(model, create_collator(), [example]) == {}
    assert audit_batches(model, create_collator(len(prompt_ids) + 3), [example]) == {"stop-token-missing": [2]}


@pytest.mark.parametrize("padding_side", ["left", "right"])
def test_transformers_batches_are_audited(examples, padding_side):
    import transformers

    tokenizer = load_model(pad_token="<|im_end|>", padding_side=padding_side)
    assert audit_batches(tokenizer, transformers.DataCollatorForSeq2Seq(tokenizer), examples) == {}
    assert audit_batches(tokenizer, transformers.DataCollatorWithFlattening(), examples) == {}
    collator = transformers.DataCollatorForSeq2Seq(tokenizer, label_pad_token_id=tokenizer.pad_token_id)
    assert audit_batches(tokenizer, collator, examples).keys() == {"padding-trained"}
    collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    causes = audit_batches(tokenizer, collator, [{"input_ids": example["input_ids"]} for example in examples])
    assert causes == {"prompt-trained": [1, 2, 3, 4, 5], "stop-token-not-trained": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize("strategy", [None, "bfd", "bfd_split", "wrapped"])
@pytest.mark.parametrize("padding_free", [False, True])
def test_trl_documents_pass_only_with_eos(model, strategy, padding_free):
    from datasets import Dataset
    from trl import pack_dataset
    from trl.trainer.sft_trainer import DataCollatorForLanguageModeling

    collator = DataCollatorForLanguageModeling(model.pad_token_id, padding_free)
    texts = [row["messages"][-1]["content"] for row in generate_rows(20, ())]
    for suffix in (model.eos_token, ""):
        id_rows = [model.encode(text + suffix)[: None if strategy else 200] for text in texts]
        dataset = Dataset.from_dict({"input_ids": id_rows})
        dataset = pack_dataset(dataset, 200, strategy) if strategy else dataset
        if suffix or strategy != "wrapped":
            assert audit_batches(model, collator, dataset).keys() == (set() if suffix else {"stop-token-missing"})
        assert check(model, corpus=dataset).ok == (bool(suffix) or strategy == "wrapped")
