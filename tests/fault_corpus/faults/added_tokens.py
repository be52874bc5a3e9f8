"""Faults in adding and matching added tokens."""

import copy
import re
from functools import cached_property

from tokenizers import AddedToken
from transformers import GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_gpt2, build_roberta
from tests.fault_corpus.conforming.ports import (
    PortedUnigramTokenizer,
    PortedWordPieceTokenizer,
    build_ported_unigram,
    build_ported_wordpiece,
)
from tests.fault_corpus.conforming.wrappers import SplittingWrapper, build_splitting_wrapper
from tests.fault_corpus.predicates import differs_from_file, fails_round_trip
from tests.fault_corpus.registry import register_fault


@register_fault(
    detected_by="added-token-atomic",
    is_present=lambda tokenizer: fails_round_trip(tokenizer, "Grüße aus Köln", add_special_tokens=False),
)
def build_non_ascii_added_words(directory):
    """Add German words to a byte-level vocabulary, whose decoder interprets their umlauts as raw bytes."""
    tokenizer = build_gpt2(directory)
    tokenizer.add_tokens(["Bahnhof", "Köln", "Grüße"])
    tokenizer.save_pretrained(directory)
    return type(tokenizer).from_pretrained(directory)


class FlagAsMaxsplitTokenizer(SplittingWrapper):
    def split_on_added_tokens(self, text):
        return re.compile(f"({self.build_pattern()})").split(text, re.UNICODE)


@register_fault(
    detected_by="added-token-atomic", is_present=lambda tokenizer: len(tokenizer.encode("<|im_end|>" * 40)) != 40
)
def build_flag_as_maxsplit(directory):
    """Pass `re.UNICODE` as `maxsplit`, so that only the first 32 added tokens of a text are matched."""
    return build_splitting_wrapper(directory, FlagAsMaxsplitTokenizer)


class DroppedInterTokenWhitespaceTokenizer(SplittingWrapper):
    def split_on_added_tokens(self, text):
        parts = super().split_on_added_tokens(text)
        return [part for index, part in enumerate(parts) if part.strip() or index in (0, len(parts) - 1)]


@register_fault(
    detected_by="matches-files", is_present=lambda tokenizer: fails_round_trip(tokenizer, "<|im_end|>\n<|im_start|>")
)
def build_dropped_inter_token_whitespace(directory):
    """Drop whitespace between two added tokens, such as ChatML's newline, along with the empty parts."""
    return build_splitting_wrapper(directory, DroppedInterTokenWhitespaceTokenizer)


class StrippedAdjacentSpacesTokenizer(SplittingWrapper):
    def split_on_added_tokens(self, text):
        words = {token.content for token in self.tokenizer.get_added_tokens_decoder().values() if not token.special}
        parts = super().split_on_added_tokens(text)
        for index in range(1, len(parts), 2):
            if parts[index] in words:
                parts[index - 1], parts[index + 1] = parts[index - 1].rstrip(), parts[index + 1].lstrip()
        return parts


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: fails_round_trip(tokenizer, "in New York now"),
    report_url="https://github.com/huggingface/transformers/issues/1698",
)
def build_stripped_adjacent_spaces(directory):
    """Strip the spaces around a non-special added token that has neither `lstrip` nor `rstrip`."""
    return build_splitting_wrapper(directory, StrippedAdjacentSpacesTokenizer)


class CaseInsensitiveMatchTokenizer(SplittingWrapper):
    def encode_part(self, part):
        folded = {token.lower(): token_id for token, token_id in self.added_ids.items()}
        return [folded[part.lower()]] if part.lower() in folded else super().encode_part(part)

    def build_pattern(self):
        return f"(?i:{super().build_pattern()})"


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: fails_round_trip(tokenizer, "in new york"))
def build_case_insensitive_match(directory):
    """Match added tokens case-insensitively, so that text in another case does not round-trip."""
    return build_splitting_wrapper(directory, CaseInsensitiveMatchTokenizer)


class LowestIdMatchTokenizer(SplittingWrapper):
    def build_pattern(self):
        return "|".join(map(re.escape, self.added_ids))


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: tokenizer.encode("<tool>call") != [tokenizer.get_vocab()["<tool>call"]],
    report_url="https://github.com/invergent-ai/surogate/issues/157",
)
def build_lowest_id_match(directory):
    """Prefer the lower id instead of the longer token when two added tokens match at one index."""
    return build_splitting_wrapper(directory, LowestIdMatchTokenizer)


class NonBacktrackingMatchTokenizer(SplittingWrapper):
    def split_on_added_tokens(self, text):
        starts = {token[:end] for token in self.added_ids for end in range(1, len(token))}
        partial_matches = [
            start for start in starts - self.added_ids.keys() if any(token in start[1:] for token in self.added_ids)
        ]
        longest_first = sorted([*self.added_ids, *partial_matches], key=len, reverse=True)
        return re.split(f"({'|'.join(map(re.escape, longest_first))})", text)


@register_fault(
    detected_by="added-token-atomic",
    is_present=lambda tokenizer: tokenizer.get_vocab()["<b>"] not in tokenizer.encode("<a<b> c"),
    report_url="https://github.com/huggingface/transformers/issues/34499",
)
def build_non_backtracking_match(directory):
    """Miss an added token that lies inside a partial match of a longer one."""
    return build_splitting_wrapper(directory, NonBacktrackingMatchTokenizer)


class NewlineConsumingMatchTokenizer(SplittingWrapper):
    def build_pattern(self):
        return "|".join(re.escape(token) + r"\n?" for token in sorted(self.added_ids, key=len, reverse=True))


@register_fault(
    detected_by="matches-files",
    is_present=lambda tokenizer: tokenizer.added_ids["<|im_end|>"] not in tokenizer.encode("a<|im_end|>\n"),
)
def build_newline_consuming_match(directory):
    """Match an added token together with a following newline, so that the lookup fails."""
    return build_splitting_wrapper(directory, NewlineConsumingMatchTokenizer)


class OrderedSpecialTokenSearchTokenizer(PortedUnigramTokenizer):
    def tokenize(self, text):
        for token in self.special_tokens:
            before, separator, after = text.partition(token)
            if separator:
                return [*self.segment_text(before), token, *self.tokenize(after)]
        return self.segment_text(text)


@register_fault(detected_by="matches-files", is_present=lambda tokenizer: differs_from_file(tokenizer, "a</s><pad>"))
def build_ordered_special_token_search(directory):
    """Do not search the text before a special token again, so that other special tokens there are split."""
    return build_ported_unigram(directory, OrderedSpecialTokenSearchTokenizer)


class EarlyLowercasingTokenizer(PortedWordPieceTokenizer):
    def prepare_for_tokenization(self, text, is_split_into_words=False, **kwargs):
        return text.lower(), kwargs


@register_fault(
    detected_by="added-token-atomic",
    is_present=lambda tokenizer: tokenizer.mask_token_id not in tokenizer.encode("the [MASK] dog"),
)
def build_early_lowercasing(directory):
    """Lowercase the text before matching special tokens, so that [MASK] is not matched."""
    return build_ported_wordpiece(directory, EarlyLowercasingTokenizer)


class CollapsedAddedTokensTokenizer(GPT2Tokenizer):
    def _encode_plus(self, text, **options):
        def collapse_repeats(text):
            for token in self.get_added_vocab() if isinstance(text, str) else ():
                text = text.replace(token * 2, token)
            return text

        return super()._encode_plus(
            collapse_repeats(text) if isinstance(text, str) else list(map(collapse_repeats, text)), **options
        )


@register_fault(detected_by="added-token-atomic")
def build_collapsed_added_tokens(directory):
    """Collapse two adjacent copies of an added token into one."""
    return build_gpt2(directory, CollapsedAddedTokensTokenizer)


class ForcedRstripTokenizer(GPT2Tokenizer):
    def _add_tokens(self, new_tokens, special_tokens=False):
        rstrip_tokens = [AddedToken(str(token), rstrip=True, special=special_tokens) for token in new_tokens]
        return super()._add_tokens(rstrip_tokens, special_tokens)


@register_fault(detected_by="added-token-spacing")
def build_forced_rstrip(directory):
    """Set `rstrip` on every added token."""
    return build_gpt2(directory, ForcedRstripTokenizer)


class DroppedTokenOptionsTokenizer(TokenizersBackend):
    def _add_tokens(self, new_tokens, special_tokens=False):
        rebuilt_tokens = [
            AddedToken(token.content, normalized=token.normalized)
            if isinstance(token, AddedToken) and not token.special
            else token
            for token in new_tokens
        ]
        return super()._add_tokens(rebuilt_tokens, special_tokens)


def ignores_single_word(tokenizer):
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.add_tokens([AddedToken("zq", single_word=True)])
    return tokenizer.convert_tokens_to_ids("zq") in tokenizer.encode("azqa")


@register_fault(detected_by="added-token-spacing", is_present=ignores_single_word)
def build_dropped_token_options(directory):
    """Rebuild non-special tokens in `add_tokens` without `single_word`, `lstrip` and `rstrip`."""
    return build_roberta(directory, DroppedTokenOptionsTokenizer)


class PrefixSpaceSideEffectTokenizer(GPT2Tokenizer):
    def _add_tokens(self, new_tokens, special_tokens=False):
        if hasattr(self, "_should_update_post_processor") and not special_tokens and len(new_tokens) > 5:
            self._tokenizer.pre_tokenizer.add_prefix_space = True
        return super()._add_tokens(new_tokens, special_tokens)


@register_fault(detected_by="added-token-local")
def build_prefix_space_side_effect(directory):
    """Enable `add_prefix_space` when more than five tokens are added at once."""
    return build_gpt2(directory, PrefixSpaceSideEffectTokenizer)


class StaleSkipListTokenizer(GPT2Tokenizer):
    @cached_property
    def skipped_ids(self):
        return {token_id for token_id, token in self.added_tokens_decoder.items() if token.special}

    def _decode(self, token_ids, skip_special_tokens=False, **kwargs):
        if skip_special_tokens and isinstance(token_ids, list):
            return super()._decode([token_id for token_id in token_ids if token_id not in self.skipped_ids], **kwargs)
        return super()._decode(token_ids, skip_special_tokens=skip_special_tokens, **kwargs)


def decodes_new_special_token(tokenizer):
    tokenizer.decode([5], skip_special_tokens=True)
    tokenizer.add_tokens(["<late>"], special_tokens=True)
    return tokenizer.decode(tokenizer.encode("<late>"), skip_special_tokens=True) != ""


@register_fault(detected_by="special-tokens-mask", is_present=decodes_new_special_token)
def build_stale_skip_list(directory):
    """Cache the special ids at the first `decode`, so that special tokens added later are not skipped."""
    return build_gpt2(directory, StaleSkipListTokenizer)
