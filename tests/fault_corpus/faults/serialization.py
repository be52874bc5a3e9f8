"""Faults in saving, loading, pickling and copying."""

import copy
import json
import pickle
import tempfile
from pathlib import Path

from transformers import BertTokenizer, GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.byte_level import WordOrBytesTokenizer, build_word_or_bytes_tokenizer
from tests.fault_corpus.conforming.character_level import AlphabetTokenizer, build_alphabet_tokenizer
from tests.fault_corpus.conforming.models import build_bert, build_gpt2, build_llama_3, build_roberta
from tests.fault_corpus.conforming.ports import PortedWordPieceTokenizer, build_ported_wordpiece
from tests.fault_corpus.fixture_files import edit_json, load_fixture
from tests.fault_corpus.predicates import differs_after_reload, save_and_reload
from tests.fault_corpus.registry import register_fault


class SortedVocabularyFileTokenizer(WordOrBytesTokenizer):
    def save_pretrained(self, directory):
        Path(directory).mkdir(parents=True, exist_ok=True)
        (Path(directory) / "words.json").write_text(json.dumps(self.ids, sort_keys=True), encoding="utf-8")


@register_fault(detected_by="save-load", is_present=lambda tokenizer: differs_after_reload(tokenizer, "The world"))
def build_sorted_vocabulary_file(directory):
    """Save the vocabulary with sorted keys and load it by position, which changes the ids."""
    return build_word_or_bytes_tokenizer(directory, SortedVocabularyFileTokenizer)


class DroppedHashLineTokenizer(PortedWordPieceTokenizer):
    def save_vocabulary(self, save_directory, filename_prefix=None):
        (path,) = super().save_vocabulary(save_directory, filename_prefix)
        Path(path).write_text("\n".join(piece for piece in self.pieces if piece != "#") + "\n", encoding="utf-8")
        return (path,)


@register_fault(detected_by="save-load", is_present=lambda tokenizer: differs_after_reload(tokenizer, "the dog"))
def build_dropped_hash_line(directory):
    """Omit the line "#" from vocab.txt as a comment, which shifts every later id after loading."""
    return build_ported_wordpiece(directory, DroppedHashLineTokenizer)


class StrippedSymbolsTokenizer(AlphabetTokenizer):
    @classmethod
    def from_pretrained(cls, directory):
        return cls(symbol.strip() for symbol in super().from_pretrained(directory).symbols)


@register_fault(detected_by="save-load", is_present=lambda tokenizer: differs_after_reload(tokenizer, "a b"))
def build_stripped_symbols(directory):
    """Strip every symbol on loading, so that the space, tab and newline become unknown."""
    return build_alphabet_tokenizer(directory, StrippedSymbolsTokenizer)


class WrongSavedMaskTokenTokenizer(BertTokenizer):
    def save_pretrained(self, directory, **options):
        original_kwargs, self.init_kwargs = self.init_kwargs, {**self.init_kwargs, "mask_token": "[UNK]"}
        self.mask_token, original_mask_token = "[UNK]", self.mask_token
        try:
            return super().save_pretrained(directory, **options)
        finally:
            self.init_kwargs, self.mask_token = original_kwargs, original_mask_token


@register_fault(detected_by="save-load")
def build_wrong_saved_mask_token(directory):
    """Save [UNK] as the mask token."""
    return load_fixture("wordpiece", directory, WrongSavedMaskTokenTokenizer)


class UnsavedLstripTokenizer(TokenizersBackend):
    def save_pretrained(self, save_directory, **options):
        files = super().save_pretrained(save_directory, **options)
        with edit_json(Path(save_directory) / "tokenizer.json") as spec:
            for token in spec["added_tokens"]:
                token["lstrip"] = False
        return files


@register_fault(
    detected_by="save-load",
    is_present=lambda tokenizer: differs_after_reload(tokenizer, "a <mask>"),
    report_url="https://github.com/huggingface/transformers/issues/13571",
)
def build_unsaved_lstrip(directory):
    """Save added tokens without `lstrip`, so that <mask> no longer consumes the preceding space."""
    return build_roberta(directory, UnsavedLstripTokenizer)


class UnsavedMaxLengthTokenizer(GPT2Tokenizer):
    def save_pretrained(self, save_directory, **options):
        saved = super().save_pretrained(save_directory, **options)
        with edit_json(Path(save_directory) / "tokenizer_config.json") as config:
            config["model_max_length"] = self.init_kwargs["model_max_length"]
        return saved


@register_fault(
    detected_by="save-load",
    is_present=lambda tokenizer: save_and_reload(tokenizer).model_max_length != tokenizer.model_max_length,
    report_url="https://github.com/huggingface/transformers/issues/20395",
)
def build_unsaved_max_length(directory):
    """Save the `model_max_length` that was loaded instead of the current value."""
    tokenizer = build_gpt2(directory, UnsavedMaxLengthTokenizer)
    tokenizer.model_max_length = 128
    return tokenizer


class UnsavedIgnoreMergesTokenizer(TokenizersBackend):
    def save_pretrained(self, save_directory, **options):
        saved = super().save_pretrained(save_directory, **options)
        with edit_json(Path(save_directory) / "tokenizer.json") as spec:
            del spec["model"]["ignore_merges"]
        return saved


@register_fault(
    detected_by="save-load",
    is_present=lambda tokenizer: differs_after_reload(tokenizer, "a zebra"),
    report_url="https://github.com/huggingface/tokenizers/pull/1504",
)
def build_unsaved_ignore_merges(directory):
    """Omit `ignore_merges` on saving, so that a word that no merge produces is split after loading."""
    return build_llama_3(directory, UnsavedIgnoreMergesTokenizer)


class StaleCheckpointTokenizer(GPT2Tokenizer):
    def save_pretrained(self, save_directory, **kwargs):
        path = Path(save_directory) / "tokenizer.json"
        previous_content = path.read_bytes() if path.exists() else None
        files = super().save_pretrained(save_directory, **kwargs)
        if previous_content:
            path.write_bytes(previous_content)
        return files


def loses_token_on_second_save(tokenizer):
    with tempfile.TemporaryDirectory() as directory:
        tokenizer.save_pretrained(directory)
        tokenizer.add_tokens(["<new>"])
        tokenizer.save_pretrained(directory)
        return type(tokenizer).from_pretrained(directory).encode("<new>") != tokenizer.encode("<new>")


@register_fault(detected_by="save-load", is_present=loses_token_on_second_save)
def build_stale_checkpoint(directory):
    """Keep an existing tokenizer.json on saving, which loses the tokens added between two saves."""
    return build_gpt2(directory, StaleCheckpointTokenizer)


class MisspelledSideArgumentTokenizer(BertTokenizer):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.truncation_side = kwargs.get("truncate_side", "right")


def ignores_saved_truncation_side(tokenizer):
    left_sided = type(tokenizer).from_pretrained(tokenizer.name_or_path, truncation_side="left")
    return save_and_reload(left_sided).truncation_side != "left"


@register_fault(detected_by="save-load", is_present=ignores_saved_truncation_side)
def build_misspelled_side_argument(directory):
    """Read the truncation side from an outdated keyword, which overwrites `truncation_side`."""
    return build_bert(directory, MisspelledSideArgumentTokenizer)


class UnpickledWithoutNormalizerTokenizer(BertTokenizer):
    def __setstate__(self, state):
        vars(self).update(state)
        self._tokenizer.normalizer = None


@register_fault(detected_by="pickle")
def build_unpickled_without_normalizer(directory):
    """Remove the normalizer on unpickling."""
    return load_fixture("wordpiece", directory, UnpickledWithoutNormalizerTokenizer)


class BlankPickledSpecialTokensTokenizer(TokenizersBackend):
    def __getstate__(self):
        blank = {name: "" if token else token for name, token in self._special_tokens_map.items()}
        return vars(self) | {"_special_tokens_map": blank}


@register_fault(
    detected_by="pickle",
    is_present=lambda tokenizer: (
        pickle.loads(pickle.dumps(tokenizer)).special_tokens_map != tokenizer.special_tokens_map
    ),
    report_url="https://github.com/huggingface/transformers/issues/5482",
)
def build_blank_pickled_special_tokens(directory):
    """Pickle the special tokens as empty strings, which leaves the encoding unchanged."""
    return build_roberta(directory, BlankPickledSpecialTokensTokenizer)


class PathOnlyPickleTokenizer(TokenizersBackend):
    def __reduce__(self):
        return type(self).from_pretrained, (self.name_or_path,)

    def __deepcopy__(self, memo):
        clone = object.__new__(type(self))
        clone.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return clone


def loses_changes_on_pickling(tokenizer):
    tokenizer.padding_side = "left"
    return pickle.loads(pickle.dumps(tokenizer)).padding_side != "left"


@register_fault(detected_by="pickle", is_present=loses_changes_on_pickling)
def build_path_only_pickle(directory):
    """Pickle only the path, so that a worker process loses every change made since loading."""
    return build_llama_3(directory, PathOnlyPickleTokenizer)


class SharedBackendCopyTokenizer(GPT2Tokenizer):
    def __deepcopy__(self, memo):
        clone = object.__new__(type(self))
        memo[id(self._tokenizer)] = self._tokenizer
        clone.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return clone


def shares_state_with_copy(tokenizer):
    size = len(tokenizer)
    copy.deepcopy(tokenizer).add_tokens(["<new>"])
    return len(tokenizer) != size


@register_fault(detected_by="pickle", is_present=shares_state_with_copy)
def build_shared_backend_copy(directory):
    """Share the backend with a deep copy, so that tokens added to the copy appear in the original."""
    return build_gpt2(directory, SharedBackendCopyTokenizer)
