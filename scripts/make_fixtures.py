"""Write the tiny tokenizers in `fixtures/`, or in the given directory. Every run writes the same bytes."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from fixture_makers import components, directories, pipelines, sentencepieces, splitters, subwords
from tokenizers import Tokenizer

TOPICS = {
    "added-tokens": components.build_added_token_fixtures,
    "decoders": components.build_decoder_fixtures,
    "models": subwords.build_model_fixtures,
    "normalizers": components.build_normalizer_fixtures,
    "older-files": pipelines.build_older_format_fixtures,
    "padding": components.build_padding_fixtures,
    "pipelines": pipelines.build_family_fixtures,
    "post-processors": components.build_post_processor_fixtures,
    "pre-tokenizers": splitters.build_pre_tokenizer_fixtures,
    "split-patterns": splitters.build_split_pattern_fixtures,
    "truncation": components.build_truncation_fixtures,
}


def generate_files() -> Iterator[tuple[str, object]]:
    yield from directories.generate_files()
    yield from sentencepieces.generate_files()
    for topic, build_fixtures in TOPICS.items():
        for name, tokenizer in build_fixtures().items():
            yield f"{topic}/{name}.json", tokenizer


def serialize_content(content: object) -> bytes:
    match content:
        case bytes():
            return content
        case str():
            return content.encode()
        case Tokenizer():
            return serialize_content(content.to_str() + "\n")
        case _:
            return serialize_content(json.dumps(content, ensure_ascii=False) + "\n")


def main(output_directory: Path) -> None:
    for name, content in generate_files():
        path = output_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(serialize_content(content))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "fixtures")
