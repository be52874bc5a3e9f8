"""Faults in the special tokens template and in `split_special_tokens`."""

from tokenizers import processors
from transformers import BertTokenizer, GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.models import (
    build_gpt2,
    build_gpt2_with_split_special_tokens,
    build_llama_3,
    build_roberta,
    build_t5,
)
from tests.fault_corpus.conforming.sentencepiece_wrappers import (
    SentencePieceTemplateWrapper,
    SentencePieceWrapper,
    build_sentencepiece_bpe,
)
from tests.fault_corpus.fixture_files import edit_json, load_backend_fixture, load_fixture
from tests.fault_corpus.overrides import get_rows
from tests.fault_corpus.registry import register_fault


class MissingEosAfterNewlineTokenizer(SentencePieceTemplateWrapper):
    def encode(self, text, add_special_tokens=True):
        ids = super().encode(text, add_special_tokens)
        return ids[:-1] if add_special_tokens and text.endswith("\n") else ids


@register_fault(detected_by="framing")
def build_missing_eos_after_newline(directory):
    """Omit the EOS token when the text ends with a newline."""
    return MissingEosAfterNewlineTokenizer()


class EmptyTextWithoutTemplateTokenizer(BertTokenizer):
    def _encode_plus(self, text, **options):
        texts = [text] if isinstance(text, str) else text
        encoded = super()._encode_plus(text, **options)
        for row_text, ids in zip(texts, get_rows(encoded), strict=False):
            if row_text == "" and len(ids) == 2:
                ids.clear()
        return encoded


@register_fault(detected_by="framing")
def build_empty_text_without_template(directory):
    """Add no special tokens to the empty text."""
    return load_fixture("wordpiece", directory, EmptyTextWithoutTemplateTokenizer)


@register_fault(detected_by="framing")
def build_undeclared_bos(directory):
    """Add a BOS token that tokenizer.json does not specify."""
    tokenizer = load_fixture("byte-bpe", directory)
    bos = tokenizer.eos_token, tokenizer.eos_token_id
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(f"{bos[0]} $A", special_tokens=[bos])
    return tokenizer


@register_fault(detected_by="framing")
def build_reversed_template(directory):
    """Reverse the special tokens template for single texts."""
    return load_fixture("wordpiece", directory, tokenizer=lambda spec: spec["post_processor"]["single"].reverse())


class IgnoredAddSpecialTokensTokenizer(TokenizersBackend):
    def _encode_plus(self, text, add_special_tokens=True, **options):
        return super()._encode_plus(text, **options)


@register_fault(
    detected_by="framing",
    is_present=lambda tokenizer: tokenizer.eos_token_id in tokenizer.encode("the", add_special_tokens=False),
)
def build_ignored_add_special_tokens(directory):
    """Accept `add_special_tokens` without forwarding it, so that the EOS token is always added."""
    return build_t5(directory, IgnoredAddSpecialTokensTokenizer)


class IgnoredAddEosTokenTokenizer(TokenizersBackend):
    def update_post_processor(self):
        pass


@register_fault(
    detected_by="framing",
    is_present=lambda tokenizer: tokenizer.add_eos_token and tokenizer.encode("hello")[-1] != tokenizer.eos_token_id,
    report_url="https://github.com/huggingface/transformers/issues/30947",
)
def build_ignored_add_eos_token(directory):
    """Accept `add_eos_token = True` without updating the post-processor."""
    tokenizer = build_llama_3(directory, IgnoredAddEosTokenTokenizer)
    tokenizer.add_eos_token = True
    return tokenizer


class EosWithoutBosTokenizer(SentencePieceWrapper):
    def encode(self, text, add_bos=True, add_eos=False):
        return super().encode(text, add_bos and not add_eos, add_eos)


@register_fault(
    detected_by="framing",
    is_present=lambda tokenizer: tokenizer.encode("hello", add_bos=True, add_eos=True)[0] != tokenizer.bos_id,
    report_url="https://github.com/huggingface/datatrove/issues/345",
)
def build_eos_without_bos(directory):
    """Omit the BOS token when `add_eos` is true."""
    return build_sentencepiece_bpe(directory, EosWithoutBosTokenizer)


@register_fault(detected_by="special-ids")
def build_stale_separator_id(directory):
    """Use an outdated id for [SEP] in the post-processor of a `tokenizers.Tokenizer`."""
    return load_backend_fixture(
        "wordpiece", directory, lambda spec: spec["post_processor"]["special_tokens"]["[SEP]"].update(ids=[4])
    )


@register_fault(
    detected_by="special-ids", is_present=lambda tokenizer: tokenizer.encode("the")[-1] != tokenizer.eos_token_id
)
def build_stale_eos_id(directory):
    """Map </s> to the id of the unknown token in the post-processor."""
    build_t5(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["post_processor"]["special_tokens"]["</s>"].update(ids=[2])
    return TokenizersBackend.from_pretrained(directory)


@register_fault(
    detected_by="special-ids", is_present=lambda tokenizer: tokenizer.encode("the")[0] != tokenizer.bos_token_id
)
def build_swapped_template_ids(directory):
    """Swap the ids of <s> and </s> in the post-processor."""
    build_roberta(directory)
    with edit_json(directory / "tokenizer.json") as spec:
        spec["post_processor"].update(cls=["<s>", 658], sep=["</s>", 656])
    return TokenizersBackend.from_pretrained(directory)


class IgnoredSplitSpecialTokensTokenizer(GPT2Tokenizer):
    def _encode_plus(self, *args, **options):
        return super()._encode_plus(*args, **options | {"split_special_tokens": False})


@register_fault(detected_by="split-special-tokens")
def build_ignored_split_argument(directory):
    """Ignore the `split_special_tokens` argument of a call."""
    return build_gpt2(directory, IgnoredSplitSpecialTokensTokenizer)


@register_fault(
    detected_by="split-special-tokens",
    is_present=lambda tokenizer: (
        tokenizer.split_special_tokens and tokenizer.eos_token_id in tokenizer.encode(f"a {tokenizer.eos_token} b")
    ),
    report_url="https://github.com/huggingface/transformers/issues/31337",
)
def build_ignored_split_setting(directory):
    """Ignore the `split_special_tokens` setting of tokenizer_config.json."""
    return build_gpt2_with_split_special_tokens(directory, IgnoredSplitSpecialTokensTokenizer)
