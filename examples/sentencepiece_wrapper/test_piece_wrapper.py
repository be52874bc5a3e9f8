"""A wrapper with its own names, and no add_special_tokens. To see the bugs of the original class:

tokconform check "py:piece_wrapper.py:PieceTokenizer ../../fixtures/sentencepiece/no-bos.model"
"""

from pathlib import Path

from piece_wrapper import FixedPieceTokenizer

from tokconform import TokenizerTesterMixin

MODELS = Path(__file__).parents[2] / "fixtures/sentencepiece"


class TestBpe(TokenizerTesterMixin):
    tokenizer_class = FixedPieceTokenizer
    from_pretrained_kwargs = {"model_path": MODELS / "bpe.model"}


class TestUnigramWithoutBos(TokenizerTesterMixin):
    def get_tokenizer(self, **kwargs):
        return FixedPieceTokenizer(MODELS / "no-bos.model", **kwargs)
