"""Bugs of a library, which occur with every tokenizer that it loads and do not affect ordinary use.

They are detected like any other bug, and never fail a run. An entry is limited to one library, a range of
versions and a cause, so any other violation of the same property still fails.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

lazy from packaging.requirements import Requirement

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input


@dataclass(frozen=True)
class LibraryBug:
    requirement: str
    """The library and its affected versions, as a PEP 508 requirement."""
    check: str
    cause: str
    """`check` and `cause` are regular expressions that must match the whole string."""
    reason: str
    message_pattern: str = ""
    """For an exception, a regular expression to search for in its message and location."""
    required_option: str = ""
    """For a bug of one family of classes, an option that only they have."""
    class_name: str = ""
    """For a bug of one class and its subclasses, its name."""
    matches_input: Callable[[Input], bool] | None = None

    @property
    def library(self) -> str:
        return Requirement(self.requirement).name

    def matches_finding(self, check: str, finding: Finding, adapter: Adapter) -> bool:
        return bool(
            re.fullmatch(self.check, check)
            and re.fullmatch(self.cause, finding.cause)
            and re.search(self.message_pattern, finding.message)
            and self._is_affected_version(adapter.versions.get(self.library))
            and (not self.required_option or self.required_option in adapter.options)
            and (not self.class_name or self.class_name in adapter.class_names)
            and (self.matches_input is None or self.matches_input(finding.input))
        )

    def _is_affected_version(self, version: str | None) -> bool:
        return version is not None and Requirement(self.requirement).specifier.contains(version, prereleases=True)


_TRANSFORMERS, _TRANSFORMERS_4, _TRANSFORMERS_5 = "transformers<6", "transformers<5", "transformers>=5,<6"
_TOKENIZERS, _TIKTOKEN = "tokenizers<2", "tiktoken<1"

# fmt: off
LIBRARY_BUGS = (
    LibraryBug(_TRANSFORMERS, "pair-framing|batch-equals-single", "empty-pair-is-no-pair",
                 "an empty text_pair is encoded as a pair in a batch, but ignored in a single call"),
    LibraryBug(_TRANSFORMERS, "batch-equals-single", "empty-batch",
                 "encoding an empty list of texts raises IndexError"),
    LibraryBug(_TRANSFORMERS, "truncation", "max-length-below-frame",
                 "the output exceeds a max_length that is too small for the special tokens"),
    LibraryBug(_TRANSFORMERS, "padding", "no-ids",
                 "Python tokenizers do not pad a text that encodes to no ids"),
    LibraryBug(_TRANSFORMERS_5, "overflow-windows", "some-rows-overflow",
                 "with return_overflowing_tokens, Python tokenizers raise on a batch in which only some rows overflow"),
    LibraryBug(_TRANSFORMERS, "stateless", "saves-truncation(-padding)?",
                 "save_pretrained writes the last call's truncation and padding settings to tokenizer.json"),
    LibraryBug(_TRANSFORMERS, "thread-safe", "truncation|padding",
                 "threads that share a tokenizer get each other's truncation and padding settings"),
    LibraryBug(_TRANSFORMERS, "entity-spans", "left-padding",
                 "left padding does not shift entity_position_ids"),
    LibraryBug(_TRANSFORMERS_4, "entity-spans", "(entit|padding|pad-).*truncation_side=left",
                 "left truncation drops the wrong entities, and does not shift entity_position_ids"),
    LibraryBug(_TRANSFORMERS, "entity-spans", "padding:batch.*max_entity_length.*",
                 "a batch is padded to the tokenizer's max_entity_length instead of the option's"),
    LibraryBug(_TRANSFORMERS, "word-fields", "labels-of-question",
                 "with a question and labelled words, the question's tokens get the labels of the words"),
    LibraryBug(_TRANSFORMERS, "word-fields", r"raises-IndexError:.*(pair_words|batch\b).*",
                 "a question with more words than the labelled words raises IndexError"),
    LibraryBug(_TRANSFORMERS, "word-fields", "labels-of-(first|later)-subword:.*",
                 "a word that is blank, or starts with a character that normalization changes, can misplace a label",
                 matches_input=lambda input: any(not re.match("[!-~]", text) for text in input.texts)),
    LibraryBug(_TRANSFORMERS, "word-fields", "labels-of-(first|later)-subword:.*(pair_words|batch\\b).*",
                 "the last token of a question can change whether the first word gets its label"),
    LibraryBug(_TRANSFORMERS_4, "word-fields", "(labels-count|raises-AssertionError):.*(empty|pair_words|batch\\b).*",
                 "Python tokenizers return no labels with a question, or for words that have no tokens"),
    LibraryBug(_TRANSFORMERS, "added-token-(atomic|spacing)", ".*:.*space.*",
                 "in a tokenizer for tables, whitespace next to an added token encodes as an empty cell",
                 required_option="table"),
    LibraryBug(_TRANSFORMERS, "word-fields", "labels-of-truncated-word",
                 "with only_label_first_subword, a word whose first token is truncated may still get its label"),
    LibraryBug(_TRANSFORMERS, "added-token-atomic", "raises-ValueError:replaced-role",
                 "tokenizers that take words with data raise ValueError after their cls or sep token is replaced",
                 message_pattern="Id not recognized"),
    *(LibraryBug(_TRANSFORMERS, "pickle", "loses-split_special_tokens",
                 "a pickled or deep copy of a tokenizer that takes words with data loses split_special_tokens=True",
                 required_option=option)
      for option in ("boxes", "xpaths")),
    LibraryBug(_TRANSFORMERS, "tokens-match-ids", "tokenize:.*split_special_tokens.*",
                 "a tokenizer for tables obeys the option split_special_tokens in tokenize, but ignores it in a call",
                 required_option="table"),
    LibraryBug(_TRANSFORMERS, "linear-time", "encode-.*",
                 "a tokenizer for tables takes quadratic time on a question with thousands of numbers",
                 required_option="table", matches_input=lambda input: bool(re.search(r"\d", "".join(input.texts)))),
    LibraryBug(_TRANSFORMERS, "framing|padding|batch-equals-single|output-fields|tensors",
                 ".*add_special_tokens=false.*",
                 "with add_special_tokens=False, the masks and type ids of a table still count the special tokens",
                 required_option="table"),
    LibraryBug(_TRANSFORMERS, "padding", "ids:pad_to_multiple_of\\+padding.*",
                 "with padding=True and pad_to_multiple_of, a table is padded to model_max_length",
                 required_option="table"),
    LibraryBug(_TRANSFORMERS, "framing", "eos-not-repeated",
                 "no EOS token is appended to a text that already ends in one"),
    LibraryBug(_TRANSFORMERS, ".*", "raises-IndexError.*",
                 "with entities, a batch of only empty texts raises IndexError",
                 message_pattern=r"list index out of range \(at tokenization_m?luke\.py"),
    *(LibraryBug(_TRANSFORMERS_4, "split-special-tokens", "ids:.*",
                 "Python tokenizers that take words with data ignore split_special_tokens", required_option=option)
      for option in ("boxes", "xpaths")),
    LibraryBug(_TRANSFORMERS, ".*", "raises-TypeError.*",
                 "in tokenizers that take entities or words with data, passing split_special_tokens raises TypeError",
                 # The location is that of the caller, which may be a method of a subclass.
                 message_pattern=r"_encode_plus\(\) got .* argument 'split_special_tokens'"
                                 r"|argument 'split_special_tokens'.*\(at tokenization_(m?luke|layout|markuplm|udop)"),
    LibraryBug(_TRANSFORMERS_5, ".*", ".*",
                 "entity-aware tokenizers read a pair or a batch of split words as a batch of text pairs",
                 required_option="entity_spans",
                 matches_input=lambda input: input.pair_words is not None or input.batch_words is not None),
    LibraryBug(_TRANSFORMERS, "added-token-spacing", "single-word-after-line-break",
                 "in Python tokenizers, a single_word token after a newline or tab matches even before a letter"),
    LibraryBug(_TRANSFORMERS, "batch-equals-single", "decode-int(-keeps-special-token|:.*)?",
                 "Python tokenizers ignore skip_special_tokens for a single int, and CTC tokenizers do not decode it"),
    LibraryBug(_TRANSFORMERS, "batch-equals-single|stream-equals-decode", "raises-TypeError.*",
                 "Whisper cannot decode a single int with skip_special_tokens=True",
                 message_pattern=r"'int' object .*\(at tokenization_whisper"),
    LibraryBug(_TRANSFORMERS, "stream-equals-decode", "TextStreamer-after-newline",
                 "TextStreamer can drop a space or a character at the start of a line"),
    LibraryBug(_TRANSFORMERS, "text-target", "target-mode-after-error",
                 "if a call with text_target raises, encode treats texts as targets until the next call"),
    LibraryBug(_TRANSFORMERS, "ctc-decoding", "blank-skipped-before-merging",
                 "skip_special_tokens=True removes CTC blanks before repeats are merged, so HELLO decodes as HELO"),
    LibraryBug(_TRANSFORMERS_5, "round-trip", "clean_up_tokenization_spaces-option",
                 "PLBart's decode ignores clean_up_tokenization_spaces"),
    LibraryBug(_TRANSFORMERS_5, "reencode-stable|tokens-match-ids", "(ids|joined):.*(punctuation|U\\+0027).*|joined",
                 "PLBart's decode ignores clean_up_tokenization_spaces", class_name="PLBartTokenizer"),
    LibraryBug(_TRANSFORMERS, "round-trip", "decoded:private-use",
                 "CANINE decodes its reserved code points as names, such as [BOS], that are not in its vocabulary",
                 class_name="CanineTokenizer"),
    LibraryBug(_TRANSFORMERS_5, "vocabulary-size", "existing-token-id",
                 "in PLBart, adding a token that is already in the vocabulary gives it the id of the previous token",
                 class_name="PLBartTokenizer"),
    LibraryBug(_TRANSFORMERS_5, "save-load", "added-tokens(:.*)?",
                 "PLBart loads every added token with special=True and normalized=False, although its id is kept",
                 class_name="PLBartTokenizer"),
    LibraryBug(_TRANSFORMERS_4, "overflow-windows", "raises-TypeError.*",
                 "in Python tokenizers, return_overflowing_tokens without max_length raises TypeError",
                 message_pattern=r"'int' and 'NoneType' \(at tokenization_(utils_base|m?luke|layout|markuplm|udop)"),
    LibraryBug(_TRANSFORMERS_4, "batch-equals-single|pair-framing", ".*[:+]split_special_tokens.*",
                 "Python tokenizers ignore the option split_special_tokens in a batch"),
    LibraryBug(_TRANSFORMERS_4, "tokens-match-ids", "raises-IndexError.*",
                 "in the Python tokenizers of T5 and Llama, convert_tokens_to_string raises IndexError for no tokens",
                 message_pattern=r"\(at tokenization_(t5|(code_)?llama|udop|seamless_m4t)\.py"),
    LibraryBug(_TRANSFORMERS_4, "pair-framing", "unused-type-ids-count",
                 "where the model uses no token_type_ids, Python tokenizers may omit those of the special tokens"),
    LibraryBug(_TRANSFORMERS_5, "stateless", "assigning-add_(bos|eos)_token",
                 "assigning add_bos_token or add_eos_token, even its current value, replaces the post-processor"),
    LibraryBug(_TRANSFORMERS_5, "entity-spans", "raises-AttributeError.*",
                 "truncating a text with entities raises AttributeError",
                 message_pattern="has no attribute truncate_sequences"),
    LibraryBug(_TRANSFORMERS, "entity-spans", "raises-UnboundLocalError.*",
                 "with entities, return_overflowing_tokens raises UnboundLocalError unless an entity overflows",
                 message_pattern="overflowing_entities"),
    LibraryBug(_TRANSFORMERS_5, "special-tokens-mask", "raises-TypeError.*",
                 "with entities, get_special_tokens_mask raises TypeError",
                 message_pattern=r"super\(type, obj\).*\(at tokenization_python\.py"),
    LibraryBug(_TRANSFORMERS_5, "truncation", "empty-pair-loses-separator",
                 "in Python tokenizers, truncation on the left drops the separator of an empty text_pair"),
    LibraryBug(_TOKENIZERS, "added-token-spacing|offsets-match-text", "(first-)?character-removed",
                 "if the Precompiled normalizer removes a character, an adjacent token can get its offsets"),
    LibraryBug(_TOKENIZERS, "truncation", "max-length-below-frame",
                 "the output exceeds a max_length that is too small for the special tokens"),
    LibraryBug(_TOKENIZERS, "truncation|overflow-windows", "first-space-not-trimmed",
                 "after truncation, the first token's offset includes its leading space despite trim_offsets"),
    LibraryBug(_TOKENIZERS, "padding|overflow-windows", "no-post-processor",
                 "without a post-processor, padding and overflowing windows get wrong sequence_ids"),
    LibraryBug(_TOKENIZERS, "reencode-stable", "leading-space-taken-for-prefix",
                 "Metaspace treats a leading space as its own prefix, so decoding removes it"),
    LibraryBug(_TOKENIZERS, "overflow-windows", "type-ids-of-later-windows",
                 "overflowing windows after the first lack the post-processor's token_type_ids"),
    LibraryBug(_TOKENIZERS, "tokens-match-ids", "added-token-as-matched",
                 "tokenize returns an added token as the text that it matched, which is not in the vocabulary"),
    LibraryBug(_TOKENIZERS, "never-crashes", "stride-panic",
                 "a stride too large for max_length causes a Rust panic instead of an exception"),
    LibraryBug(_TOKENIZERS, "added-token-atomic", "read-as-bytes",
                 "the ByteLevel decoder corrupts an added token that contains a character such as é or č"),
    LibraryBug(_TOKENIZERS, "added-token-atomic", "normalized-with-prefix",
                 "if the normalizer prepends a space, an added token with normalized=True matches only after one"),
    LibraryBug(_TOKENIZERS, "added-token-spacing|offsets-match-text", "prefix-space-after-added-token",
                 "with add_prefix_space, the offset of the token after an added token starts one character late"),
    LibraryBug(_TOKENIZERS, "stream-equals-decode", "prompt-ends-inside-character",
                 "DecodeStream repeats a prompt that ends inside a multi-byte character"),
    LibraryBug(_TOKENIZERS, "vocabulary-bijective", "normalized-added-token",
                 "id_to_token returns the normalized text of an added token, not the text that was added"),
    LibraryBug(_TRANSFORMERS, "split-special-tokens", "piece-of-unigram-model",
                 "a Unigram model still produces special token ids with split_special_tokens=True"),
    LibraryBug(_TOKENIZERS, "split-special-tokens", "piece-of-unigram-model",
                 "a Unigram model still produces special token ids with split_special_tokens=True"),
    LibraryBug(_TOKENIZERS, "linear-time", r"encode-long-pair\+truncation",
                 "truncating a pair of two long texts builds every combination of their overflowing windows"),
    LibraryBug("sentencepiece<0.2.2", "linear-time", "encode-mark",
                 "a long run of combining marks takes quadratic time"),
    LibraryBug("llama-cpp-python<1", "linear-time", "encode-.*",
                 "a long run of one kind of character can take quadratic time to encode"),
    LibraryBug(_TIKTOKEN, "never-crashes", "million-spaces",
                 "a million consecutive spaces overflow the stack of the regular expression engine"),
    LibraryBug(_TIKTOKEN, "vocabulary-bijective", "gap",
                 "some ids between the ordinary and the special tokens are unused"),
)
# fmt: on
