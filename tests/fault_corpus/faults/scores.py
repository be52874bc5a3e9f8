"""Faults of a Unigram port that has its scores, but no file to compare it with."""

from tests.fault_corpus.conforming.ports import PortedUnigramTokenizer, build_ported_unigram
from tests.fault_corpus.registry import register_fault


class ScoresOnlyTokenizer(PortedUnigramTokenizer):
    """A conforming port that does not keep the path of its file."""

    def __init__(self, directory):
        super().__init__(directory)
        del self.name_or_path
        (directory / "tokenizer.json").unlink()


class ShortWindowTokenizer(ScoresOnlyTokenizer):
    def __init__(self, directory):
        super().__init__(directory)
        self.max_piece_length -= 1


@register_fault(
    detected_by="matches-files",
    effort="quick",
    is_present=lambda tokenizer: len(tokenizer.encode(max(tokenizer.scores, key=len))) > 1,
)
def build_short_unigram_window(directory):
    """Never match the longest pieces."""
    return build_ported_unigram(directory, ShortWindowTokenizer)


class GreedyUnigramTokenizer(ScoresOnlyTokenizer):
    def find_best_path(self, text):
        path = []
        while text:
            prefixes = (text[:length] for length in range(self.max_piece_length, 1, -1))
            path.append(next((prefix for prefix in prefixes if prefix in self.scores), text[0]))
            text = text.removeprefix(path[-1])
        return path


@register_fault(detected_by="matches-files", effort="quick")
def build_greedy_unigram_without_file(directory):
    """Take the longest piece instead of the path with the highest score."""
    return build_ported_unigram(directory, GreedyUnigramTokenizer)
