"""The tokens that properties add to a tokenizer, and a draw function for an input of any shape."""

from tokconform.adapter_runtime.inputs import AddedToken, Input
from tokconform.generators.drawing import Draw

NEW_TOKENS = (
    *(AddedToken(text) for text in ("<qz>", "<qz>x", "[QZ]", "qzč", "新詞語", "🧬🧪", "q.z*(", "qz qz")),
    *(AddedToken(text, normalized=True) for text in ("qzword", "Qzé")),
    AddedToken("<|qz|>", special=True),
    AddedToken("<qzl>", lstrip=True),
    AddedToken("<qzr>", rstrip=True),
    AddedToken("qzalone", single_word=True),
)
"""Every property adds the same tokens, so that one copy of the tokenizer serves them all."""
SAMPLE_NEW_TOKENS = (NEW_TOKENS[0], next(token for token in NEW_TOKENS if token.special))
"""An ordinary token and a special one."""


def draw_text_input(draw: Draw, max_rows: int) -> Input:
    """Draw a text or a batch, with or without pairs and special tokens."""
    shape = draw.choose_item(["batch", "text", "batch", "pair", "pairs"])
    if shape == "text":
        input = Input(draw.text())
    elif shape == "pair":
        text, pair = draw.draw_texts(2, 2)
        input = Input(text, pair)
    else:
        row_count = draw.draw_integer(1, max_rows)
        text_count = 2 * row_count if shape == "pairs" else row_count
        texts = draw.draw_texts(text_count, text_count)
        input = Input(batch=texts[:row_count], pairs=texts[row_count:] or None)
    return input if draw.draw_integer(0, 3) < 3 else input.with_options(add_special_tokens=False)
