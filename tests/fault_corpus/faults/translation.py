"""Faults in targets, and in the tokens of languages and tasks."""

from functools import partial

from transformers import M2M100Tokenizer, MarianTokenizer, MBartTokenizer, NllbTokenizer, WhisperTokenizer

from tests.fault_corpus.registry import register_fault
from tests.fault_corpus.sequence_models import build_m2m100, build_marian, build_mbart, build_nllb, build_whisper

register_target_fault = partial(register_fault, detected_by="text-target", effort="quick")
register_language_fault = partial(register_fault, detected_by="language-codes", effort="quick")


@register_target_fault()
def build_raising_target_mode(directory):
    """Raise AttributeError for every target."""

    class Tokenizer(MarianTokenizer):
        def _switch_to_target_mode(self):
            self.current_spm = self.target_model

    return build_marian(directory, Tokenizer)


@register_target_fault()
def build_target_with_source_model(directory):
    """Split a target with the SentencePiece model of the source."""

    class Tokenizer(MarianTokenizer):
        def _switch_to_target_mode(self):
            pass

    return build_marian(directory, Tokenizer)


@register_target_fault()
def build_target_with_source_vocabulary(directory):
    """Look up the pieces of a target in the vocabulary of the source."""

    class Tokenizer(MarianTokenizer):
        def _switch_to_target_mode(self):
            self.current_spm = self.spm_target

    return build_marian(directory, Tokenizer, separate_vocabs=True)


@register_target_fault()
def build_untruncated_labels(directory):
    """Encode the labels of a joint call without the truncation of its source."""

    class Tokenizer(NllbTokenizer):
        def __call__(self, text=None, text_pair=None, text_target=None, text_pair_target=None, **options):
            encoded = super().__call__(text, text_pair, text_target, text_pair_target, **options)
            if text is not None and text_target is not None:
                options["truncation"] = False
                encoded["labels"] = super().__call__(None, None, text_target, text_pair_target, **options)["input_ids"]
            return encoded

    return build_nllb(directory, Tokenizer)


@register_target_fault()
def build_target_mode_stuck_after_error(directory):
    """Switch to the source only if the last call with a target finished."""

    class Tokenizer(NllbTokenizer):
        def __call__(self, *args, **options):
            self._in_target_context_manager |= "text_target" in options
            encoded = super().__call__(*args, **options)
            self._in_target_context_manager &= "text_target" not in options
            return encoded

    return build_nllb(directory, Tokenizer)


@register_language_fault(is_present=lambda tokenizer: tokenizer(text_target="a") == tokenizer("a"))
def build_target_in_source_language(directory):
    """Label a French target as English."""

    class Tokenizer(M2M100Tokenizer):
        def _switch_to_target_mode(self):
            self.set_tgt_lang_special_tokens(self.src_lang)

    return build_m2m100(directory, Tokenizer)


@register_language_fault()
def build_ignored_target_language_argument(directory):
    """Accept `tgt_lang` in the constructor, and use the source language instead."""

    class Tokenizer(NllbTokenizer):
        def __init__(self, *args, tgt_lang=None, **options):
            super().__init__(*args, tgt_lang=options.get("src_lang"), **options)

    return build_nllb(directory, Tokenizer)


@register_language_fault()
def build_language_matched_by_prefix(directory):
    """Use the first code with the same language, whatever its script."""

    class Tokenizer(NllbTokenizer):
        def set_tgt_lang_special_tokens(self, lang):
            codes = sorted(code for code in self.all_special_tokens if code.startswith(lang[:4]))
            super().set_tgt_lang_special_tokens(codes[0])

    return build_nllb(directory, Tokenizer)


@register_language_fault()
def build_stale_source_language(directory):
    """Update the template at the next call, and not when `src_lang` is assigned, so that `encode` has the old one."""

    class Tokenizer(MBartTokenizer):
        src_lang = MBartTokenizer.src_lang.setter(lambda self, code: setattr(self, "_src_lang", code))

    return build_mbart(directory, Tokenizer)


@register_language_fault()
def build_target_language_after_text(directory):
    """Put the token of a target's language last, and that of a source first."""

    class Tokenizer(M2M100Tokenizer):
        def set_tgt_lang_special_tokens(self, tgt_lang):
            self.prefix_tokens, self.suffix_tokens = [], [self.eos_token_id, self.get_lang_id(tgt_lang)]

    return build_m2m100(directory, Tokenizer)


@register_language_fault()
def build_language_tag_split_into_pieces(directory):
    """Encode `>>fr<<` as ordinary text."""

    class Tokenizer(MarianTokenizer):
        def remove_language_code(self, text):
            return [], text

    return build_marian(directory, Tokenizer)


@register_target_fault()
def build_ignored_pair_target(directory):
    """Do not pass `text_pair_target` on."""

    class Tokenizer(NllbTokenizer):
        def __call__(self, *args, text_pair_target=None, **options):
            return super().__call__(*args, **options)

    return build_nllb(directory, Tokenizer)


@register_language_fault()
def build_task_resets_language(directory):
    """Forget the language when only the task is set."""

    class Tokenizer(WhisperTokenizer):
        def set_prefix_tokens(self, language=None, task=None, predict_timestamps=None):
            super().set_prefix_tokens("en" if task and not language else language, task, predict_timestamps)

    return build_whisper(directory, Tokenizer)


@register_fault(detected_by="save-load", effort="quick")
def build_unsaved_target_language(directory):
    """Leave `tgt_lang` out of the saved config."""

    class Tokenizer(NllbTokenizer):
        def save_pretrained(self, *args, **options):
            self.init_kwargs.pop("tgt_lang", None)
            return super().save_pretrained(*args, **options)

    return build_nllb(directory, Tokenizer)


@register_fault(detected_by="padding", effort="quick")
def build_targets_padded_on_left(directory):
    """Pad targets on the left, whatever `padding_side` is."""

    class Tokenizer(NllbTokenizer):
        def __call__(self, *args, **options):
            return super().__call__(*args, **options | ({"padding_side": "left"} if "text_target" in options else {}))

    return build_nllb(directory, Tokenizer)
