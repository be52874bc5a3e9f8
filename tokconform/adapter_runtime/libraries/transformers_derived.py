"""The attributes and methods of a transformers tokenizer whose values follow from others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inference.token_text import strip_language_affixes
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.interface.extensions import DerivedValue, Topic
from tokconform.adapter_runtime.libraries.transformers_entry_points import has_own_encodings

_CLEANUP = "clean_up_tokenization_spaces"
_MAX_SCALAR_CALLS = 300


def _derive_vocabulary(adapter: Adapter, _: Input) -> Iterator[DerivedValue]:
    tokenizer, vocabulary = adapter.wrapped, adapter.vocabulary
    if callable(tokenizer.added_tokens_decoder):  # as in the mistral-common backend
        raise Unsupported("the tokenizer has no added tokens")
    added_ids = {str(token): id for id, token in sorted(tokenizer.added_tokens_decoder.items())}
    source = "added_tokens_decoder"
    yield DerivedValue("get_added_vocab", dict(tokenizer.get_added_vocab()), source, added_ids)
    yield DerivedValue("added_tokens_encoder", dict(tokenizer.added_tokens_encoder), source, added_ids)
    yield DerivedValue("get_vocab", {token: vocabulary.get(token) for token in added_ids}, source, added_ids)
    # `vocab_size` may count any of the added and special tokens.
    min_size = len(vocabulary.keys() - {*added_ids, *tokenizer.all_special_tokens})
    max_size = max(len(vocabulary), max(vocabulary.values(), default=0) + 1)
    size = tokenizer.vocab_size
    yield DerivedValue("vocab_size", size, "get_vocab", min(max(size, min_size), max_size))


def _derive_special_tokens(adapter: Adapter, _: Input) -> Iterator[DerivedValue]:
    tokenizer = adapter.wrapped
    tokens = set(map(str, tokenizer.all_special_tokens))
    ids = sorted(set(map(tokenizer.convert_tokens_to_ids, tokens)), key=str)
    yield DerivedValue("all_special_ids", sorted(set(tokenizer.all_special_ids), key=str), "all_special_tokens", ids)
    source, expected_tokens = "special_tokens_map", sorted({*tokens, *adapter.special_tokens.values()})
    yield DerivedValue("all_special_tokens", sorted(tokens), source, expected_tokens)
    for role, token in adapter.special_tokens.items():
        yield DerivedValue(f"{role}_token", str(getattr(tokenizer, f"{role}_token")), source, token)


def _derive_template(adapter: Adapter, input: Input) -> Iterator[DerivedValue]:
    tokenizer, is_pair = adapter.wrapped, input.pair is not None
    outputs = adapter.run_plain(input, "type_ids", "special_tokens_mask")
    name = "max_len_sentences_pair" if is_pair else "max_len_single_sentence"
    max_length = tokenizer.model_max_length - tokenizer.num_special_tokens_to_add(pair=is_pair)
    yield DerivedValue(name, getattr(tokenizer, name), "model_max_length", max_length)
    if "token_type_ids" not in tokenizer.model_input_names:  # type ids that the model does not use are arbitrary
        outputs.pop("type_ids", None)
    rows = [adapter.ids_of(text, add_special_tokens=False) for text in input.texts]
    for name, output in (
        ("build_inputs_with_special_tokens", "ids"),
        ("create_token_type_ids_from_sequences", "type_ids"),
        ("get_special_tokens_mask", "special_tokens_mask"),
    ):
        # The library's own versions are either what a call uses, or placeholders that ignore the post-processor.
        module = getattr(getattr(tokenizer, name, None), "__module__", None) or "transformers"
        if module.partition(".")[0] != "transformers" and output in outputs:
            yield DerivedValue(name, list(getattr(tokenizer, name)(*map(list, rows))), "__call__", outputs[output])


def _derive_conversions(adapter: Adapter, input: Input) -> Iterator[DerivedValue]:
    tokenizer, ids = adapter.wrapped, list(input.ids or ())
    token_by_id = {id: tokenizer.convert_ids_to_tokens(id) for id in set(ids)}
    tokens, source = [token_by_id[id] for id in ids], "the conversion of each element"
    yield DerivedValue("convert_ids_to_tokens", list(tokenizer.convert_ids_to_tokens(ids)), source, tokens)

    special_ids = set(tokenizer.all_special_ids)
    if special_ids.issuperset(set(adapter.control_tokens.values()).intersection(ids)):
        actual = list(tokenizer.convert_ids_to_tokens(ids, skip_special_tokens=True))
        expected = [token_by_id[id] for id in ids if id not in special_ids]
        yield DerivedValue("convert_ids_to_tokens", actual, "all_special_ids", expected)

    if "unk" in adapter.special_ids and len(ids) % 2:
        tokens.insert(len(ids) // 2, "no such token")
    id_by_token = {token: tokenizer.convert_tokens_to_ids(token) for token in set(tokens)}
    actual = list(tokenizer.convert_tokens_to_ids(tokens))
    yield DerivedValue("convert_tokens_to_ids", actual, source, [id_by_token[token] for token in tokens])


def _derive_mask(adapter: Adapter, input: Input) -> Iterator[DerivedValue]:
    special_ids = set(adapter.wrapped.all_special_ids)
    # The mask may differ for an id that is special by only one definition, such as the word delimiter of CTC.
    ambiguous_ids = special_ids ^ {*adapter.control_tokens.values(), *adapter.special_ids.values()}
    ambiguous_ids.add(adapter.special_ids.get("unk"))  # it stands for text, so a class may leave it unmarked
    ids = [id for id in input.ids or () if id not in ambiguous_ids]
    expected = [int(id in special_ids) for id in ids]
    yield DerivedValue("get_special_tokens_mask", adapter.mark_special_tokens(ids), "all_special_ids", expected)


def _derive_cleanup(adapter: Adapter, input: Input) -> Iterator[DerivedValue]:
    tokenizer, ids = adapter.wrapped, list(input.ids or ())
    options = {name: value for name, value in input.decode_options.items() if name != _CLEANUP}
    original_setting, texts = getattr(tokenizer, _CLEANUP), {}
    try:
        for setting in (False, True):
            setattr(tokenizer, _CLEANUP, setting)
            for option in (None, False, True):
                arguments = options if option is None else {**options, _CLEANUP: option}
                texts[setting, option] = tokenizer.decode(ids, **arguments)
            batch_text = tokenizer.batch_decode([ids], **options)[0]
            yield DerivedValue("batch_decode", batch_text, f"decode with the setting {_CLEANUP}", texts[setting, None])
    finally:
        setattr(tokenizer, _CLEANUP, original_setting)
    for value in (False, True):
        source = f"the same option with the setting {value}"
        yield DerivedValue(f"{_CLEANUP}-option", texts[not value, value], source, texts[value, value])
    plain = (adapter.postprocessor or str)(texts[False, False]).replace(" ", "")
    yield DerivedValue(_CLEANUP, texts[True, True].replace(" ", ""), "decode without it, apart from spaces", plain)
    if texts[False, None] != texts[True, None]:  # otherwise the class has a fixed default
        for value in (False, True):
            yield DerivedValue(f"{_CLEANUP}-setting", texts[value, None], "the option", texts[value, value])


def _derive_alignment(adapter: Adapter, input: Input) -> Iterator[DerivedValue]:
    tokenizer = adapter.wrapped
    if not has_own_encodings(tokenizer):
        raise Unsupported("the tokenizer's results have no alignment methods")
    if input.options.get("padding") and "pad" not in adapter.special_ids:
        input = input.without_options("padding")
    encoded = tokenizer(*input.sequences, return_offsets_mapping=True, **input.options)
    if not getattr(encoded, "encodings", None):
        raise Unsupported("the result has no encodings")
    is_batch = input.row_count is not None
    for index, row in enumerate(input.split_rows()):
        ids, offsets = (encoded[name][index] if is_batch else encoded[name] for name in ("input_ids", "offset_mapping"))
        yield DerivedValue("encodings", encoded.encodings[index].ids, "input_ids", list(ids))
        yield from _derive_row_alignment(encoded, (index,) if is_batch else (), list(map(tuple, offsets)), row.texts)


def _derive_row_alignment(
    encoded: Any, batch_index: tuple[int, ...], offsets: Sequence[tuple[int, int]], texts: Sequence[str]
) -> Iterator[DerivedValue]:
    def call_method(name: str, source: str, expected: dict[int, Any], **options: Any) -> DerivedValue:
        actual = {index: getattr(encoded, name)(*batch_index, index, **options) for index in expected}
        return DerivedValue(name, actual, source, expected)

    word_ids, sequence_ids = encoded.word_ids(*batch_index), encoded.sequence_ids(*batch_index)
    for sequence_index, text in enumerate(texts):
        indices = [
            index for index, id in enumerate(sequence_ids) if id == sequence_index and word_ids[index] is not None
        ]
        yield call_method("token_to_sequence", "sequence_ids", dict.fromkeys(indices, sequence_index))
        yield call_method("token_to_word", "word_ids", {index: word_ids[index] for index in indices})
        yield call_method("token_to_chars", "offset_mapping", {index: offsets[index] for index in indices})

        token_spans: dict[int, tuple[int, int]] = {}
        for index in indices:
            token_spans[word_ids[index]] = token_spans.get(word_ids[index], (index,))[0], index + 1
        spans = {word: (offsets[start][0], offsets[end - 1][1]) for word, (start, end) in token_spans.items()}
        yield call_method("word_to_tokens", "word_ids", token_spans, sequence_index=sequence_index)
        yield call_method("word_to_chars", "offset_mapping", spans, sequence_index=sequence_index)

        first_tokens = {offset: index for index in reversed(indices) for offset in range(*offsets[index])}
        tokens = {offset: first_tokens.get(offset) for offset in range(min(len(text), _MAX_SCALAR_CALLS))}
        words = {offset: None if index is None else word_ids[index] for offset, index in tokens.items()}
        yield call_method("char_to_token", "offset_mapping", tokens, sequence_index=sequence_index)
        yield call_method("char_to_word", "offset_mapping", words, sequence_index=sequence_index)


def _derive_languages(adapter: Adapter, _: Input) -> Iterator[DerivedValue]:
    """Derive the ids that `generate` takes. `adapter` is a copy, because `get_decoder_prompt_ids` modifies it."""
    tokenizer, codes = adapter.wrapped, next(iter(adapter.language_codes.values()))
    table = getattr(tokenizer, "lang_code_to_id", None)
    for name, get_id in (
        ("lang_code_to_id", table and table.get),
        ("get_lang_id", getattr(tokenizer, "get_lang_id", None)),
    ):
        if get_id:
            actual = {code: strip_language_affixes(str(adapter.id_to_token(get_id(code)))) for code in codes}
            yield DerivedValue(name, actual, "the vocabulary", {code: strip_language_affixes(code) for code in codes})
    if hasattr(tokenizer, "get_decoder_prompt_ids"):
        for no_timestamps in (False, True):
            settings = {name: values[-1 if no_timestamps else 0] for name, values in adapter.language_codes.items()}
            prompt_ids = dict(tokenizer.get_decoder_prompt_ids(**settings, no_timestamps=no_timestamps))
            adapter.set_settings({**settings, "predict_timestamps": not no_timestamps})
            prefix = dict(enumerate(adapter.ids_of("")[1:-1], 1))
            yield DerivedValue("get_decoder_prompt_ids", prompt_ids, "the special tokens before a text", prefix)


DERIVATIONS: dict[Topic, Callable[[Adapter, Input], Iterator[DerivedValue]]] = {
    "vocabulary": _derive_vocabulary,
    "special-tokens": _derive_special_tokens,
    "template": _derive_template,
    "conversions": _derive_conversions,
    "mask": _derive_mask,
    "cleanup": _derive_cleanup,
    "alignment": _derive_alignment,
    "languages": _derive_languages,
}
