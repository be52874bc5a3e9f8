"""Mistakes in training a tokenizer, or in editing it afterwards."""

from tests.fault_corpus.conforming.source_ports import MergesFileTokenizer, build_merges_file_port
from tests.fault_corpus.registry import register_fault
from tests.trained_tokenizers import (
    append_tokens,
    build_trained_tokenizer,
    enable_byte_fallback,
    prepend_pre_tokenizer,
    train_sentencepiece,
)


def has_unknown_token(tokenizer):
    return "<unk>" in tokenizer.encode("😀").tokens


@register_fault(detected_by="known-words-known", effort="quick", is_present=has_unknown_token)
def build_byte_fallback_without_byte_tokens(directory):
    """Set `byte_fallback`, for which the trainer adds no tokens."""
    return build_trained_tokenizer("metaspace", lambda document: enable_byte_fallback(document, ()))


@register_fault(detected_by="known-words-known", effort="quick", is_present=has_unknown_token)
def build_byte_fallback_with_ascii_byte_tokens(directory):
    """Add byte tokens only for ASCII."""
    return build_trained_tokenizer("metaspace", lambda document: enable_byte_fallback(document, range(128)))


@register_fault(detected_by="tokens-reachable", effort="quick")
def build_pre_tokenizer_added_after_training(directory):
    """Isolate punctuation after training, so that no token with several marks occurs."""
    pre_tokenizer = {"type": "Punctuation", "behavior": "Isolated"}
    return build_trained_tokenizer("byte-level", lambda document: prepend_pre_tokenizer(document, pre_tokenizer))


@register_fault(detected_by="tokens-reachable", effort="quick")
def build_normalizer_added_after_training(directory):
    """Lowercase text for a cased vocabulary."""
    return build_trained_tokenizer("wordpiece", lambda document: document.update(normalizer={"type": "Lowercase"}))


@register_fault(detected_by="tokens-reachable", effort="quick")
def build_word_appended_without_merges(directory):
    """Append a word to a BPE vocabulary, but no merge that produces it."""
    return build_trained_tokenizer("byte-level", lambda document: append_tokens(document, ["Ġacetaminophen"]))


@register_fault(detected_by="tokens-reachable", effort="quick")
def build_phrase_appended_to_wordpiece(directory):
    """Append a token that spans two pre-tokens."""
    return build_trained_tokenizer("wordpiece", lambda document: append_tokens(document, ["covid-19"]))


@register_fault(
    detected_by="ascii-preserved", effort="quick", is_present=lambda model: model.unk_id() in model.encode("$JQ~")
)
def build_sentencepiece_with_default_options(directory):
    """Train on source code with the default `character_coverage` and normalizer."""
    return train_sentencepiece()


class FilteredMergesTokenizer(MergesFileTokenizer):
    def read_merges(self, path):
        return [merge for merge in super().read_merges(path) if merge[0] != "Ġw"]


@register_fault(detected_by="merges-complete", effort="quick")
def build_port_with_lost_merges(directory):
    """Skip some lines of merges.txt on loading."""
    return build_merges_file_port(directory, FilteredMergesTokenizer)
