"""An application's wrapper around AutoTokenizer, with defaults of its own."""

from dataclasses import dataclass
from typing import Any

from transformers import AutoTokenizer


@dataclass
class SearchTokenizer:
    tokenizer: Any
    max_length: int = 128
    padding: bool | str = "max_length"
    truncation: bool = True

    def encode(self, text, *, max_length=None, padding=None, truncation=None, return_tensors="pt"):
        """Return a batch of one."""
        return self.encode_batch(
            [text], max_length=max_length, padding=padding, truncation=truncation, return_tensors=return_tensors
        )

    def encode_batch(self, texts, *, max_length=None, padding=None, truncation=None, return_tensors="pt"):
        encoded = self.tokenizer(
            [text or "" for text in texts],
            max_length=max_length or self.max_length,
            padding=self.padding if padding is None else padding,
            truncation=self.truncation if truncation is None else truncation,
            return_tensors=return_tensors,
        )
        return {name: encoded[name] for name in ("input_ids", "attention_mask")}

    def encode_result(self, title, snippet, title_length=32, snippet_length=96):
        return self.encode(title, max_length=title_length), self.encode(snippet, max_length=snippet_length)

    def decode(self, ids, skip_special_tokens=True):
        return self.tokenizer.decode(ids, skip_special_tokens=skip_special_tokens)

    def tokenize(self, text):
        return self.tokenizer.tokenize(text or "")

    def get_vocab_size(self):
        return self.tokenizer.vocab_size  # a bug: this leaves out added tokens

    def get_special_tokens(self):
        names = (f"{role}_token_id" for role in ("pad", "unk", "cls", "sep", "mask"))
        return {name: getattr(self.tokenizer, name) for name in names}

    def get_token_info(self, id):
        token = self.tokenizer.convert_ids_to_tokens(id)
        return {"id": id, "token": token, "is_special": id in self.tokenizer.all_special_ids}


class FixedSearchTokenizer(SearchTokenizer):
    def get_vocab_size(self):
        return len(self.tokenizer)


def create_tokenizer(model="google-bert/bert-base-multilingual-cased"):
    return SearchTokenizer(AutoTokenizer.from_pretrained(model))


def create_fixed_tokenizer(model="google-bert/bert-base-multilingual-cased"):
    return FixedSearchTokenizer(AutoTokenizer.from_pretrained(model))
