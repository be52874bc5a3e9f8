"""Faults that show only on texts with a normalized character or an added token."""

import unicodedata

from transformers import BertTokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import build_bert, build_llama_3, build_t5
from tests.fault_corpus.faults.offsets import get_offset_texts
from tests.fault_corpus.predicates import render_chat
from tests.fault_corpus.registry import register_fault


class ExpandedTextOffsetsTokenizer(TokenizersBackend):
    def _encode_plus(self, text, *args, **options):
        return super()._encode_plus(self.expand_ligatures(text), *args, **options)

    def expand_ligatures(self, text):
        if isinstance(text, str):
            return text.translate({code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)})
        return type(text)(map(self.expand_ligatures, text))


@register_fault(
    detected_by="offsets-match-text",
    is_present=lambda tokenizer: get_offset_texts(tokenizer, "\ufb01 the")[-1].strip() != "the",
)
def build_expanded_text_offsets(directory):
    """Expand ligatures before alignment, which shifts the offsets after one."""
    return build_t5(directory, ExpandedTextOffsetsTokenizer)


class AddedTokenMaskTokenizer(BertTokenizer):
    def get_special_tokens_mask(self, token_ids_0, token_ids_1=None, already_has_special_tokens=False):
        if not already_has_special_tokens:
            return super().get_special_tokens_mask(token_ids_0, token_ids_1)
        added_tokens = self.added_tokens_decoder
        return [int(token_id in added_tokens) for token_id in token_ids_0]


def marks_ordinary_added_token(tokenizer):
    tokenizer.add_tokens(["newword"])
    return tokenizer.get_special_tokens_mask(tokenizer.encode("newword"), already_has_special_tokens=True)[1] == 1


@register_fault(detected_by="special-tokens-mask", is_present=marks_ordinary_added_token)
def build_mask_of_every_added_token(directory):
    """Mark every added token as special in `get_special_tokens_mask`."""
    return build_bert(directory, AddedTokenMaskTokenizer)


class StrippedMarkerTokenizer(TokenizersBackend):
    def apply_chat_template(self, conversation, *, tokenize=True, **options):
        if tokenize and isinstance(conversation[0], dict):
            conversation = list(map(self.strip_after_marker, conversation))
        elif tokenize:
            conversation = [list(map(self.strip_after_marker, messages)) for messages in conversation]
        return super().apply_chat_template(conversation, tokenize=tokenize, **options)

    def strip_after_marker(self, message):
        if not isinstance(message.get("content"), str):
            return message
        content = message["content"]
        for token in self.added_tokens_encoder:
            content = content.replace(f"{token} ", token)
        return message | {"content": content}


def has_other_chat_ids(tokenizer):
    message = {"role": "user", "content": f"a {tokenizer.eos_token} b"}
    expected = tokenizer.encode(render_chat(tokenizer, message), add_special_tokens=False)
    return tokenizer.apply_chat_template([message], return_dict=False) != expected


@register_fault(detected_by="chat-ids-match-text", is_present=has_other_chat_ids)
def build_chat_ids_without_space_after_marker(directory):
    """Drop the space after an added token in a message, in the ids but not in the rendered text."""
    return build_llama_3(directory, StrippedMarkerTokenizer)
