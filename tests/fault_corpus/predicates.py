"""Shared parts of the `is_present` predicates, which prove a fault without tokconform."""

import tempfile
from pathlib import Path

from tokenizers import Tokenizer

SYSTEM_MESSAGE = {"role": "system", "content": "Be brief."}
USER_MESSAGE = {"role": "user", "content": "Who wrote the first program?"}
ASSISTANT_MESSAGE = {"role": "assistant", "content": "Ada Lovelace wrote the first program"}
CONVERSATION = [USER_MESSAGE, ASSISTANT_MESSAGE]
SENTENCE = "the quick brown fox jumps over the lazy dog while the cat sleeps"
LONG_TEXT = "the other readers are going to the old bridge " * 4


def get_file_path(tokenizer, file_name):
    return Path(tokenizer.name_or_path) / file_name


def differs_from_file(tokenizer, text):
    """Return whether the ids of `text` differ from those that the tokenizer's own tokenizer.json specifies."""
    reference = Tokenizer.from_file(str(get_file_path(tokenizer, "tokenizer.json")))
    return tokenizer.encode(text) != reference.encode(text).ids


def fails_round_trip(tokenizer, text, **encode_options):
    return tokenizer.decode(tokenizer.encode(text, **encode_options)) != text


def save_and_reload(tokenizer):
    with tempfile.TemporaryDirectory() as directory:
        tokenizer.save_pretrained(directory)
        return type(tokenizer).from_pretrained(directory)


def differs_after_reload(tokenizer, text):
    return save_and_reload(tokenizer).encode(text) != tokenizer.encode(text)


def raises_error(function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except LookupError, RecursionError, ValueError:
        return True
    return False


def render_chat(tokenizer, *messages, **options):
    return tokenizer.apply_chat_template(list(messages), tokenize=False, **options)
