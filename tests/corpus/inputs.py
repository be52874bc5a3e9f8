"""Tokenizer specs and corpus files for tests of `--corpus`."""

import random
from pathlib import Path

FIXTURES = Path(__file__).parents[2] / "fixtures"
OLD_SPEC, NEW_SPEC = str(FIXTURES / "pipelines/smollm-2.json"), str(FIXTURES / "byte-bpe/tokenizer.json")
BERT_SPEC = str(FIXTURES / "wordpiece/tokenizer.json")


def generate_sentences(sentence_count):
    rng = random.Random(sentence_count)
    words = ["the", "water", "is", "low", "and", "été", "中文", "in", "one", "cat"] * 9 + ["1", "2024"]
    return [" ".join(rng.choices(words, k=rng.randint(3, 12))) for _ in range(sentence_count)]


def write_lines(path, texts):
    path.write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return path
