"""The members of the transformers mixin that a class's own tests use. They have no effect on the checks."""

import unittest
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, ClassVar

from tokconform.testing.mixin_base import MixinBase, get_default_pretrained_name, list_pretrained_names

__unittest = True  # hides this module's frames in unittest tracebacks

_ASSERTIONS = unittest.TestCase()
"""Provides the `assert*` methods, which a plain pytest class lacks."""

type _Batch = Mapping[str, Sequence[Any]]


class _TokenizersList:
    """A descriptor that returns a (class, id, loader arguments) tuple for each element of `from_pretrained_id`."""

    def __get__(self, _: object, owner: type[TransformersMembers]) -> list[tuple[Any, str, dict[str, Any]]]:
        tokenizer_class = owner.rust_tokenizer_class or owner.tokenizer_class
        kwargs = owner.from_pretrained_kwargs or {}
        return [(tokenizer_class, name, dict(kwargs)) for name in list_pretrained_names(owner)]


class TransformersMembers(MixinBase):
    """The flags and helper methods of the mixins of transformers 4.57 and 5."""

    rust_tokenizer_class: ClassVar[Any] = None
    space_between_special_tokens: ClassVar[bool] = False
    test_rust_tokenizer: ClassVar[bool] = True
    test_slow_tokenizer: ClassVar[bool] = True
    test_seq2seq: ClassVar[bool] = True
    test_sentencepiece: ClassVar[bool] = False
    test_sentencepiece_ignore_case: ClassVar[bool] = False
    tokenizers_list = _TokenizersList()

    @classmethod
    def get_rust_tokenizer(cls, pretrained_name: str | None = None, **kwargs: Any) -> Any:
        """Load `rust_tokenizer_class`, by default `tokenizer_class`, from the files of the default `get_tokenizer`."""
        tokenizer_class = cls.rust_tokenizer_class or cls.tokenizer_class
        kwargs = {**(cls.from_pretrained_kwargs or {}), **kwargs}
        return tokenizer_class.from_pretrained(pretrained_name or get_default_pretrained_name(cls), **kwargs)

    def tokenizer_integration_test_util(
        self,
        expected_encoding: _Batch,
        model_name: str,
        revision: str | None = None,
        sequences: Sequence[str] | None = None,
        decode_kwargs: Mapping[str, Any] | None = None,
        padding: bool | str = True,
    ) -> None:
        """Assert that `model_name` encodes `sequences` as `expected_encoding`, and decodes that to `sequences`.

        `sequences` defaults to the decoded `input_ids` of `expected_encoding`.
        """
        tokenizer = self.tokenizer_class.from_pretrained(model_name, revision=revision)
        options = {"skip_special_tokens": True, **(decode_kwargs or {})}
        decoded_texts = [tokenizer.decode(ids, **options) for ids in expected_encoding["input_ids"]]
        texts = list(decoded_texts if sequences is None else sequences)
        if self.test_sentencepiece_ignore_case:
            texts = [text.lower() for text in texts]
        _ASSERTIONS.assertEqual(dict(tokenizer(texts, padding=padding)), dict(expected_encoding), f"encoding {texts!r}")
        _ASSERTIONS.assertEqual(decoded_texts, texts, "the expected input_ids do not decode to sequences")

    def assert_padded_input_match(
        self, input_r: Sequence[int], input_p: Sequence[int], max_length: int, pad_token_id: int
    ) -> None:
        """Assert that both rows have `max_length` ids, and equally many trailing `pad_token_id`s."""
        rows = input_r, input_p
        _ASSERTIONS.assertEqual([len(row) for row in rows], [max_length] * 2, "a row's length is not max_length")
        first_count, second_count = (len(list(takewhile(lambda id: id == pad_token_id, row[::-1]))) for row in rows)
        _ASSERTIONS.assertEqual(first_count, second_count, "the rows end in different numbers of padding tokens")

    def assert_batch_padded_input_match(
        self,
        input_r: _Batch,
        input_p: _Batch,
        max_length: int,
        pad_token_id: int,
        model_main_input_name: str = "input_ids",
    ) -> None:
        """Assert that two batches of two rows are padded equally, to `max_length` in every field of `input_r`."""
        for name, rows in input_r.items():
            _ASSERTIONS.assertEqual([len(row) for row in rows], [max_length] * 2, f"the row lengths of {name}")
        for first_row, second_row in zip(input_r[model_main_input_name], input_p[model_main_input_name], strict=True):
            self.assert_padded_input_match(first_row, second_row, max_length, pad_token_id)
        first_masks, second_masks = ([list(row) for row in batch["attention_mask"]] for batch in (input_r, input_p))
        _ASSERTIONS.assertEqual(first_masks, second_masks, "the attention masks differ")

    @staticmethod
    def convert_batch_to_list_format(batch: _Batch) -> list[dict[str, Any]]:
        """Return one encoding for each row of `batch`."""
        return [{name: rows[index] for name, rows in batch.items()} for index in range(len(batch["input_ids"]))]

    convert_batch_encode_plus_format_to_encode_plus = convert_batch_to_list_format  # its name in transformers 4

    def _check_no_pad_token_padding(self, tokenizer: Any, sequences: Any) -> None:
        """If `tokenizer` has no padding token, assert that padding `sequences` raises, and then add one."""
        if tokenizer.pad_token_id is None:
            _ASSERTIONS.assertRaises(ValueError, tokenizer, sequences, padding=True)
            tokenizer.add_special_tokens({"pad_token": "<PAD>"})
