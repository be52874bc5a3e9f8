"""One fixture for each component or option, on a minimal tokenizer whose ids show its effect."""

from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from .parts import (
    BERT_SPECIAL_TOKENS,
    assemble_tokenizer,
    build_bpe,
    build_byte_level,
    build_letter_tokenizer,
    create_special_token,
    pair_with_ids,
    set_template,
)
from .sentencepieces import get_nmt_nfkc_charsmap
from .vocabularies import BYTE_PIECES, assign_ids


def build_normalizer_fixtures() -> dict[str, Tokenizer]:
    components = {
        "bert": normalizers.BertNormalizer(),
        "bert-cased": normalizers.BertNormalizer(lowercase=False),
        "bert-cased-strip-accents": normalizers.BertNormalizer(lowercase=False, strip_accents=True),
        "bert-keep-accents": normalizers.BertNormalizer(strip_accents=False),
        "bert-no-chinese": normalizers.BertNormalizer(handle_chinese_chars=False),
        "bert-no-clean": normalizers.BertNormalizer(clean_text=False),
        "lowercase": normalizers.Lowercase(),
        "nfc": normalizers.NFC(),
        "nfd": normalizers.NFD(),
        "nfkc": normalizers.NFKC(),
        "nfkd": normalizers.NFKD(),
        "nmt": normalizers.Nmt(),
        "precompiled": normalizers.Precompiled(get_nmt_nfkc_charsmap()),
        "prepend": normalizers.Prepend("▁"),
        "replace-string": normalizers.Replace("..", "$0"),
        "replace-regex": normalizers.Replace(Regex(r"\s{2,}|\d"), "_"),
        "replace-anchored": normalizers.Replace(Regex("^a|b$"), ""),
        "sequence": normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()]),
        "strip": normalizers.Strip(),
        "strip-left": normalizers.Strip(right=False),
        "strip-right": normalizers.Strip(left=False),
        "strip-accents": normalizers.StripAccents(),
    }
    fixtures = {name: build_byte_level(["<s>"], normalizer=normalizer) for name, normalizer in components.items()}
    return fixtures | {"byte-level": build_byte_level(normalizer=normalizers.ByteLevel(), pre_tokenizer=None)}


def build_post_processor_fixtures() -> dict[str, Tokenizer]:
    def build_letter_fixture(processor: processors.PostProcessor | None) -> Tokenizer:
        tokenizer = build_letter_tokenizer()
        tokenizer.post_processor = processor
        return tokenizer

    def build_byte_fixture(processor: processors.PostProcessor) -> Tokenizer:
        return build_byte_level(["<s>", "</s>"], post_processor=processor)

    ids = assign_ids(BERT_SPECIAL_TOKENS)
    bos, eos = pair_with_ids(build_byte_level(["<s>", "</s>"]), "<s>", "</s>")
    prompt = {"id": "prompt", "ids": [ids["[CLS]"], ids["[MASK]"]], "tokens": ["[CLS]", "[MASK]"]}
    trim = processors.ByteLevel(trim_offsets=True, add_prefix_space=False)
    bos_template = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [bos])
    return {
        "none": build_letter_fixture(None),
        "bert": build_letter_fixture(
            processors.BertProcessing(*pair_with_ids(build_letter_tokenizer(), "[SEP]", "[CLS]"))
        ),
        "template": build_letter_tokenizer(),
        "template-suffix": set_template(build_letter_tokenizer(), "$A [SEP] [CLS]:2", "$A [SEP] $B:1 [SEP]:1 [CLS]:2"),
        "template-swapped": set_template(build_letter_tokenizer(), "$A:1", "$B [SEP] $A:1"),
        "template-several-ids": build_letter_fixture(
            processors.TemplateProcessing("prompt $A", "prompt $A $B:1", [prompt])
        ),
        "roberta": build_byte_fixture(processors.RobertaProcessing(eos, bos, add_prefix_space=False)),
        "roberta-prefix-space": build_byte_fixture(processors.RobertaProcessing(eos, bos, add_prefix_space=True)),
        "roberta-no-trim": build_byte_fixture(processors.RobertaProcessing(eos, bos, trim_offsets=False)),
        "byte-level": build_byte_fixture(trim),
        "byte-level-prefix-space": build_byte_fixture(processors.ByteLevel(trim_offsets=True, add_prefix_space=True)),
        "sequence": build_byte_fixture(processors.Sequence([trim, bos_template])),
    }


def build_decoder_fixtures() -> dict[str, Tokenizer]:
    def build_fixture(tokens: list[str], decoder: decoders.Decoder | None) -> Tokenizer:
        return assemble_tokenizer(
            build_bpe(["<unk>", "<s>", *tokens], [], unk_token="<unk>"), ["<unk>", "<s>"], decoder=decoder
        )

    def build_wordpiece(**options: Any) -> Tokenizer:
        tokens = [*BERT_SPECIAL_TOKENS, *"ab.,?!:'s", "##b", "@@b", "####", "n't", "'s", "'ll", "do", "not"]
        model = models.WordPiece(assign_ids(tokens), continuing_subword_prefix=options.get("prefix", "##"))
        return assemble_tokenizer(model, BERT_SPECIAL_TOKENS, decoder=decoders.WordPiece(**options))

    plain_tokens = ["a", "b", "_", "_a", "a_", "__a__", "a_b", "___"]
    metaspace_tokens = ["a", "b", "▁", "▁a", "▁b", "▁▁", "a▁b", "_a"]
    suffixed_tokens = ["a", "b", "a</w>", "b</w>", "a@@"]
    ctc_tokens = ["<pad>", "|", "a", "b", "_", "/"]
    llama_steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    return {
        "none": build_fixture(metaspace_tokens, None),
        "bpe": build_fixture(suffixed_tokens, decoders.BPEDecoder()),
        "bpe-suffix": build_fixture(suffixed_tokens, decoders.BPEDecoder("@@")),
        "byte-fallback": build_fixture([*BYTE_PIECES, "a", "<0xZZ>"], decoders.ByteFallback()),
        "byte-level": build_byte_level(["<s>", AddedToken("a b"), AddedToken("日本"), AddedToken("été")]),
        "ctc": build_fixture(ctc_tokens, decoders.CTC()),
        "ctc-no-cleanup": build_fixture(ctc_tokens, decoders.CTC(cleanup=False)),
        "ctc-tokens": build_fixture(ctc_tokens, decoders.CTC(pad_token="_", word_delimiter_token="/")),
        "fuse": build_fixture(metaspace_tokens, decoders.Fuse()),
        "metaspace": build_fixture(metaspace_tokens, decoders.Metaspace()),
        "metaspace-never": build_fixture(metaspace_tokens, decoders.Metaspace(prepend_scheme="never")),
        "metaspace-replacement": build_fixture(metaspace_tokens, decoders.Metaspace("_", prepend_scheme="first")),
        "replace-string": build_fixture(plain_tokens, decoders.Replace("__", " ")),
        "replace-regex": build_fixture(plain_tokens, decoders.Replace(Regex("_+"), " ")),
        "sequence": build_fixture(metaspace_tokens + BYTE_PIECES, decoders.Sequence(llama_steps)),
        "strip-left": build_fixture(plain_tokens, decoders.Strip("_", left=1)),
        "strip-right": build_fixture(plain_tokens, decoders.Strip("_", right=2)),
        "wordpiece": build_wordpiece(),
        "wordpiece-no-cleanup": build_wordpiece(cleanup=False),
        "wordpiece-prefix": build_wordpiece(prefix="@@"),
    }


def build_added_token_fixtures() -> dict[str, Tokenizer]:
    def create_tokens(*contents: str, **flags: bool) -> list[AddedToken]:
        return [AddedToken(content, **{"normalized": False} | flags) for content in contents]

    lower = normalizers.Lowercase()
    prefixed = pre_tokenizers.ByteLevel(add_prefix_space=True)
    return {
        "special": build_byte_level(["<s>", *create_tokens("<t>")]),
        "overlapping": build_byte_level(create_tokens("ab", "abc", "bcde", "a.c", "  ", "    ")),
        "in-vocabulary": build_byte_level(create_tokens("he", "<t>")),
        "lstrip": build_byte_level([create_special_token("<m>", lstrip=True)]),
        "rstrip": build_byte_level([create_special_token("<m>", rstrip=True)]),
        "both-strips": build_byte_level([create_special_token("<m>", lstrip=True, rstrip=True)]),
        "single-word": build_byte_level(create_tokens("cat", single_word=True)),
        "normalized": build_byte_level(
            [*create_tokens("Cat", normalized=True), *create_tokens("tX")], normalizer=lower
        ),
        "not-normalized": build_byte_level(create_tokens("Cat", "dog"), normalizer=lower),
        "prefix-space": build_byte_level(["<s>"], pre_tokenizer=prefixed),
    }


def build_truncating_tokenizer(max_length: int, **options: Any) -> Tokenizer:
    tokenizer = build_letter_tokenizer()
    tokenizer.enable_truncation(max_length, **options)
    return tokenizer


def build_truncation_fixtures() -> dict[str, Tokenizer]:
    return {
        "longest-first": build_truncating_tokenizer(8),
        "left": build_truncating_tokenizer(8, direction="left"),
        "only-first": build_truncating_tokenizer(8, strategy="only_first"),
        "only-second": build_truncating_tokenizer(8, strategy="only_second"),
        "stride": build_truncating_tokenizer(7, stride=1),
    }


def build_padding_fixtures() -> dict[str, Tokenizer]:
    def enable_padding(tokenizer: Tokenizer, **options: Any) -> Tokenizer:
        tokenizer.enable_padding(**options)
        return tokenizer

    return {
        "longest": enable_padding(build_letter_tokenizer()),
        "left": enable_padding(build_letter_tokenizer(), direction="left"),
        "fixed": enable_padding(build_letter_tokenizer(), length=6),
        "multiple": enable_padding(build_letter_tokenizer(), pad_to_multiple_of=4),
        "fixed-multiple": enable_padding(build_letter_tokenizer(), length=5, pad_to_multiple_of=4),
        "pad-token": enable_padding(
            build_letter_tokenizer(),
            pad_token="[MASK]",
            pad_id=build_letter_tokenizer().token_to_id("[MASK]"),
            pad_type_id=1,
        ),
        "truncated": enable_padding(build_truncating_tokenizer(5), length=5),
    }
