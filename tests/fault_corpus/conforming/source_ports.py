"""A port that is built from vocab.json and merges.txt."""

from tests.fault_corpus.conforming.ports import PortedBpeTokenizer
from tests.fault_corpus.fixture_files import FIXTURES, read_json, write_json
from tests.fault_corpus.registry import register_conforming_tokenizer


class MergesFileTokenizer(PortedBpeTokenizer):
    def __init__(self, directory):
        super().__init__(FIXTURES / "byte-bpe")
        self.name_or_path = str(directory)
        self.ranks = {pair: rank for rank, pair in enumerate(self.read_merges(directory / "merges.txt"))}

    def read_merges(self, path):
        return [tuple(line.split()) for line in path.read_text("utf-8").splitlines()[1:]]


@register_conforming_tokenizer
def build_merges_file_port(directory, cls=MergesFileTokenizer):
    model = read_json(FIXTURES / "byte-bpe/tokenizer.json")["model"]
    write_json(directory / "vocab.json", model["vocab"])
    (directory / "merges.txt").write_text("\n".join(["#version: 0.2", *map(" ".join, model["merges"])]), "utf-8")
    return cls(directory)
