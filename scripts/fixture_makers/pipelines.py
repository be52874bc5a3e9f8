"""The whole pipelines of real model families, each with a tiny vocabulary in place of its own."""

from functools import partial
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors
from tokenizers import pre_tokenizers as pre

from .parts import (
    assemble_tokenizer,
    build_bert,
    build_bpe,
    build_byte_level,
    convert_to_json_data,
    create_special_token,
    pair_with_ids,
    set_template,
)
from .sentencepieces import get_nmt_nfkc_charsmap, get_reduced_charsmap, list_scored_pieces
from .splitters import CONTRACTION, build_pattern_splitter
from .vocabularies import (
    BYTE_ALPHABET,
    BYTE_PIECES,
    SENTENCES,
    assign_ids,
    learn_byte_merges,
    learn_merges,
    list_all_merges,
    list_merged_tokens,
    split_words,
)

END_OF_TEXT = "<|endoftext|>"

build_gpt = partial(build_byte_level, merges=400)


def build_roberta() -> Tokenizer:
    tokenizer = build_gpt(["<s>", "<pad>", "</s>", "<unk>", create_special_token("<mask>", lstrip=True)])
    eos, bos = pair_with_ids(tokenizer, "</s>", "<s>")
    tokenizer.post_processor = processors.RobertaProcessing(eos, bos, add_prefix_space=False)
    return tokenizer


def build_whisper() -> Tokenizer:
    start = "<|startoftranscript|> <|notimestamps|>"
    tokenizer = build_gpt([END_OF_TEXT, *start.split(), AddedToken("<|0.00|>")])
    return set_template(tokenizer, f"{start} $A {END_OF_TEXT}", f"{start} $A $B:1 {END_OF_TEXT}:1")


def build_llama_3() -> Tokenizer:
    begin = "<|begin_of_text|>"
    tokens = BYTE_ALPHABET + list_merged_tokens(learn_byte_merges(400))
    vocab = assign_ids([*tokens, "Ġzebra"])  # a word that no merge makes
    tokenizer = assemble_tokenizer(
        models.BPE(vocab, list_all_merges(tokens), ignore_merges=True),
        [begin, "<|end_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"],
        pre_tokenizer=build_pattern_splitter("gpt-4-llama-3"),
        decoder=decoders.ByteLevel(),
    )
    template = set_template(tokenizer, f"{begin} $A", f"{begin} $A {begin}:1 $B:1").post_processor
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), template])
    return tokenizer


def build_suffix_bpe(alphabet: list[str], corpus_words: list[str], unk_token: str) -> models.BPE:
    merges = learn_merges(([*word[:-1], f"{word[-1]}</w>"] for word in corpus_words), 150)
    symbols = [*alphabet, *(f"{symbol}</w>" for symbol in alphabet), unk_token]
    return build_bpe(symbols, merges, unk_token=unk_token, continuing_subword_prefix="", end_of_word_suffix="</w>")


def build_clip() -> Tokenizer:
    start = "<|startoftext|>"
    word_pattern = Regex(rf"{CONTRACTION}|[\p{{L}}]+|[\p{{N}}]|[^\s\p{{L}}\p{{N}}]+")
    split = pre.Sequence([pre.Split(word_pattern, "removed", invert=True), pre.ByteLevel(add_prefix_space=False)])
    steps = [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Lowercase()]
    tokenizer = assemble_tokenizer(
        build_suffix_bpe(BYTE_ALPHABET, split_words(split, map(str.lower, SENTENCES)), END_OF_TEXT),
        [start, END_OF_TEXT],
        normalizer=normalizers.Sequence(steps),
        pre_tokenizer=split,
        decoder=decoders.ByteLevel(),
    )
    eos, bos = pair_with_ids(tokenizer, END_OF_TEXT, start)
    tokenizer.post_processor = processors.RobertaProcessing(eos, bos, trim_offsets=False, add_prefix_space=False)
    return tokenizer


def build_gpt_1() -> Tokenizer:
    normalizer, split = normalizers.BertNormalizer(), pre.BertPreTokenizer()
    corpus_words = split_words(split, map(normalizer.normalize_str, SENTENCES))
    model = build_suffix_bpe(sorted(set("".join(corpus_words))), corpus_words, "<unk>")
    return assemble_tokenizer(
        model, ["<unk>"], normalizer=normalizer, pre_tokenizer=split, decoder=decoders.BPEDecoder()
    )


def build_llama(bos: str, eos: str, *, strip: bool, **stages: Any) -> Tokenizer:
    """Return a SentencePiece BPE with byte fallback, as transformers converts one."""
    special_tokens = ["<unk>", bos, eos]
    pieces = [piece for piece, _ in list_scored_pieces("bpe")]
    vocab = assign_ids(special_tokens + BYTE_PIECES + pieces)
    model = models.BPE(vocab, list_all_merges(pieces), unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    decoder = decoders.Sequence([*steps, decoders.Strip(" ", left=1)] if strip else steps)
    return set_template(
        assemble_tokenizer(model, special_tokens, decoder=decoder, **stages), f"{bos} $A", f"{bos} $A {bos}:1 $B:1"
    )


def build_unigram(
    special_tokens: list[str], trailing_tokens: list[str | AddedToken], normalizer: normalizers.Normalizer
) -> Tokenizer:
    """Return a SentencePiece Unigram, as transformers converts one."""
    pieces = [(token, 0.0) for token in special_tokens] + list_scored_pieces("unigram")
    return assemble_tokenizer(
        models.Unigram(pieces + [(str(token), 0.0) for token in trailing_tokens], unk_id=special_tokens.index("<unk>")),
        special_tokens + trailing_tokens,
        normalizer=normalizer,
        pre_tokenizer=pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace("▁")]),
        decoder=decoders.Metaspace(),
    )


def build_albert() -> Tokenizer:
    quotes = [normalizers.Replace("``", '"'), normalizers.Replace("''", '"')]
    steps = [*quotes, normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()]
    mask = create_special_token("[MASK]", lstrip=True)
    tokenizer = build_unigram(["<pad>", "<unk>", "[CLS]", "[SEP]"], [mask], normalizers.Sequence(steps))
    return set_template(tokenizer, "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1")


def build_family_fixtures() -> dict[str, Tokenizer]:
    charsmap = normalizers.Precompiled(get_nmt_nfkc_charsmap())
    mark_spaces = normalizers.Replace(" ", "▁")
    marked = normalizers.Sequence([normalizers.Prepend("▁"), mark_spaces])
    digits = pre.Sequence([pre.Digits(individual_digits=True), pre.ByteLevel(add_prefix_space=False)])
    chat = [END_OF_TEXT, "<|im_start|>", "<|im_end|>"]
    t5 = build_unigram(["<pad>", "</s>", "<unk>"], ["<extra_id_10>", "<extra_id_1>", "<extra_id_0>"], charsmap)
    xlm_r = build_unigram(
        ["<s>", "<pad>", "</s>", "<unk>"], ["<mask>"], normalizers.Precompiled(get_reduced_charsmap())
    )
    return {
        "albert": build_albert(),
        "bert-cased": build_bert(normalizers.BertNormalizer(lowercase=False)),
        "clip": build_clip(),
        "gemma": build_llama(
            "<bos>",
            "<eos>",
            strip=False,
            normalizer=mark_spaces,
            pre_tokenizer=pre.Split(" ", "merged_with_previous"),
        ),
        "gpt-1": build_gpt_1(),
        "gpt-neox": build_gpt([END_OF_TEXT, AddedToken("   "), AddedToken("  ")], normalizer=normalizers.NFC()),
        "llama-2": build_llama("<s>", "</s>", strip=True, normalizer=marked),
        "llama-3": build_llama_3(),
        "mistral": build_llama("<s>", "</s>", strip=True, pre_tokenizer=pre.Metaspace("▁", "first", split=False)),
        "qwen-2": build_gpt(chat, normalizer=normalizers.NFC(), pre_tokenizer=build_pattern_splitter("qwen-2")),
        "roberta": build_roberta(),
        "smollm-2": build_gpt(chat, pre_tokenizer=digits),
        "t5": set_template(t5, "$A </s>", "$A </s> $B </s>"),
        "whisper": build_whisper(),
        "xlm-roberta": set_template(xlm_r, "<s> $A </s>", "<s> $A </s> </s> $B </s>"),
    }


def build_older_format_fixtures() -> dict[str, dict[str, Any]]:
    """Return files as early releases wrote them, which is how GPT-2, BERT and T5 are still published."""
    byte_bpe = convert_to_json_data(build_gpt([END_OF_TEXT]))
    byte_bpe["model"]["merges"] = [" ".join(merge) for merge in byte_bpe["model"]["merges"]]
    del byte_bpe["model"]["byte_fallback"], byte_bpe["model"]["ignore_merges"]
    del byte_bpe["pre_tokenizer"]["use_regex"], byte_bpe["decoder"]["use_regex"]

    wordpiece = convert_to_json_data(build_bert(normalizers.BertNormalizer()))
    wordpiece["truncation"] = {"max_length": 5, "strategy": "LongestFirst", "stride": 0}

    marked = convert_to_json_data(build_unigram(["<unk>"], [], normalizers.NFKC()))
    metaspace = {"type": "Metaspace", "replacement": "▁", "str_rep": "▁", "add_prefix_space": True}
    marked["pre_tokenizer"] = marked["decoder"] = metaspace
    del marked["model"]["byte_fallback"]

    fixtures = {"bpe": byte_bpe, "wordpiece": wordpiece, "unigram": marked}
    for data in fixtures.values():
        del data["model"]["type"]
    return fixtures
