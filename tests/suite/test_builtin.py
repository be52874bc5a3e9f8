"""The built-in suites are current, complete and plain YAML, and they detect mutated tokenizers."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest
import tokenizers
import yaml
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import tokconform
from tokconform.suite.format import read_suite

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
SUITES = sorted(ROOT.glob("suites/*/*.tok.yaml"))

Mutation = tuple[str, dict[str, Any]]
"""A mutation of a tokenizer.json: its name, and the sections that it replaces."""

SECTION_BY_TOPIC = {
    "added-tokens": "added_tokens",
    "decoders": "decoder",
    "models": "model",
    "normalizers": "normalizer",
    "padding": "padding",
    "post-processors": "post_processor",
    "pre-tokenizers": "pre_tokenizer",
    "split-patterns": "pre_tokenizer",
    "truncation": "truncation",
}
"""The section of tokenizer.json that each topic covers. Other topics cover the whole file."""

SUITES_WITHOUT_COMPONENT = ["none", "per-call"]
"""Suites whose fixture has no component of their topic, so that there is none to remove."""

EQUIVALENT_MUTANTS = {
    # White space is dropped later, whatever its kind.
    "pipelines/clip": {"no Replace as normalizer 1"},
    # The normalizer leaves no space to split at, and the tokens are joined in the end anyway.
    "pipelines/gemma": {"no pre_tokenizer", "no Fuse as decoder 2"},
    # ByteLevel has offset trimming disabled, which is its only effect.
    "pipelines/gpt-2": {"no post_processor"},
    "pipelines/gpt-2-merges": {"no post_processor"},
    "pipelines/gpt-2-spaces": {"no post_processor"},
    "pipelines/llama-3": {"no ByteLevel as post_processor 0"},
}
"""Mutations that remove a step which has no effect in the real model either."""


def get_suite_name(suite: Path) -> str:
    return suite.name.removesuffix(".tok.yaml")


def get_suite_id(suite: Path) -> str:
    return f"{suite.parent.name}/{get_suite_name(suite)}"


@cache
def load_suite_yaml(suite: Path) -> dict[str, Any]:
    return yaml.safe_load(suite.read_bytes())


def get_fixture_path(suite: Path) -> Path:
    return (suite.parent / load_suite_yaml(suite)["tokenizer"]).resolve()


@cache
def load_fixture_json(suite: Path) -> dict[str, Any]:
    return json.loads(get_fixture_path(suite).read_bytes())


def list_topic_suites(topic: str) -> list[Path]:
    return [suite for suite in SUITES if suite.parent.name == topic]


def test_fixtures_are_current(tmp_path: Path) -> None:
    def read_files(root: Path) -> dict[Path, bytes]:
        return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}

    subprocess.run([sys.executable, ROOT / "scripts/make_fixtures.py", tmp_path], check=True)
    generated, committed = read_files(tmp_path), read_files(FIXTURES)
    stale = [path for path in generated | committed if generated.get(path) != committed.get(path)]
    assert not stale, "run scripts/make_fixtures.py"


def test_every_fixture_has_suite() -> None:
    fixtures = {path.resolve() for suite in SUITES for path in (FIXTURES / suite.parent.name).iterdir()}
    assert not fixtures - set(map(get_fixture_path, SUITES))


@pytest.mark.parametrize(
    ("topic", "base"),
    [
        ("normalizers", tokenizers.normalizers.Normalizer),
        ("pre-tokenizers", tokenizers.pre_tokenizers.PreTokenizer),
        ("models", tokenizers.models.Model),
        ("post-processors", tokenizers.processors.PostProcessor),
        ("decoders", tokenizers.decoders.Decoder),
    ],
)
def test_every_library_component_has_suite(topic: str, base: type) -> None:
    components = {component.__name__ for component in base.__subclasses__()}
    sections = [load_fixture_json(suite)[SECTION_BY_TOPIC[topic]] for suite in list_topic_suites(topic)]
    assert components == {section["type"] for section in sections if section}


@pytest.mark.parametrize("suite", SUITES, ids=get_suite_id)
def test_every_case_expects_ids_or_decoded_text(suite: Path) -> None:
    for case in load_suite_yaml(suite)["cases"]:
        assert ("decoded" if "ids" in case else "ids") in case["expect"], case["name"]


@pytest.mark.parametrize("suite", SUITES, ids=get_suite_id)
def test_standard_yaml_loader_reads_same_values(suite: Path) -> None:
    for expected, parsed_case in zip(load_suite_yaml(suite)["cases"], read_suite(suite).cases, strict=True):
        actual = {**vars(parsed_case.input), "name": parsed_case.name, "disputed": parsed_case.disputed, "expect": {}}
        for key, value, _, output in parsed_case.expect:
            actual["expect"][key] = actual["expect"].get(key, {}) | {output: value} if output else value
        assert json.dumps(expected) == json.dumps({key: actual[key] for key in expected})


def copy_sibling_options(suite: Path, section: str) -> Iterator[Mutation]:
    """Yield mutations that configure the component in `section` as another fixture of the topic does."""
    component = load_fixture_json(suite)[section]
    for sibling in list_topic_suites(suite.parent.name):
        sibling_component = load_fixture_json(sibling)[section]
        if sibling_component and sibling_component.get("type") == component.get("type"):
            yield f"the options of {get_suite_name(sibling)}", {section: sibling_component}


def mutate_model_options(model: dict[str, Any]) -> Iterator[Mutation]:
    """Yield mutations of one option of `model`. Options depend on the vocabulary, so no sibling's options fit."""
    replacements = {"byte_fallback": False, "fuse_unk": False, "ignore_merges": False, "dropout": None}
    replacements |= {"unk_token": "a", "unk_id": 1, "end_of_word_suffix": None, "max_input_chars_per_word": 1000}
    for option, value in replacements.items():
        if option in model and not (model.get("byte_fallback") and "unk" in option):
            yield f"another {option}", {"model": model | {option: value}}
    if model.get("continuing_subword_prefix"):
        yield "no prefix", {"model": model | {"continuing_subword_prefix": "", "merges": []}}
    elif "merges" in model:
        merges_by_id = sorted(model["merges"], key=lambda pair: model["vocab"]["".join(pair)])
        yield "merges ranked by id", {"model": model | {"merges": merges_by_id}}


def remove_components(data: dict[str, Any], section: str) -> Iterator[Mutation]:
    """Yield mutations that remove the component in `section`, or one step of its Sequence."""
    yield f"no {section}", {section: None}
    if data[section] and data[section].get("type") == "Sequence":
        [(key, steps)] = (item for item in data[section].items() if item[0] != "type")
        for index, step in enumerate(steps):
            shorter = data[section] | {key: steps[:index] + steps[index + 1 :]}
            yield f"no {step['type']} as {section} {index}", {section: shorter}


def generate_mutations(suite: Path) -> Iterator[Mutation]:
    data = load_fixture_json(suite)
    match SECTION_BY_TOPIC.get(suite.parent.name):
        case None:
            for stage in ["normalizer", "pre_tokenizer", "post_processor", "decoder", "truncation"]:
                yield from remove_components(data, stage)
        case "added_tokens":
            tokens = data["added_tokens"]
            yield "no added tokens", {"added_tokens": []}
            for flag in ["special", "lstrip", "rstrip", "single_word", "normalized"]:
                if any(token[flag] for token in tokens) or (flag == "normalized" and data["normalizer"]):
                    flipped = [token | {flag: not token[flag]} for token in tokens]
                    yield f"{flag} flipped", {"added_tokens": flipped}
        case "model":
            yield from mutate_model_options(data["model"])
        case section:
            yield from copy_sibling_options(suite, section)
            yield from remove_components(data, section)


def generate_json_mutants(suite: Path) -> Iterator[tuple[str, bytes]]:
    for mutation_name, sections in generate_mutations(suite):
        if (mutant := load_fixture_json(suite) | sections) != load_fixture_json(suite):
            yield mutation_name, json.dumps(mutant).encode()


def generate_sentencepiece_mutants(suite: Path) -> Iterator[tuple[str, bytes]]:
    original = get_fixture_path(suite).read_bytes()
    for flag in ["add_dummy_prefix", "remove_extra_whitespaces"]:
        model = ModelProto.FromString(original)
        setattr(model.normalizer_spec, flag, not getattr(model.normalizer_spec, flag))
        yield f"{flag} flipped", model.SerializeToString()
    model = ModelProto.FromString(original)
    if model.normalizer_spec.precompiled_charsmap:
        model.normalizer_spec.ClearField("precompiled_charsmap")
        yield "no character map", model.SerializeToString()


@pytest.mark.parametrize(
    "suite", [suite for suite in SUITES if get_suite_name(suite) not in SUITES_WITHOUT_COMPONENT], ids=get_suite_id
)
def test_suite_detects_mutants(suite: Path, tmp_path: Path) -> None:
    path = tmp_path / get_fixture_path(suite).name
    mutants = dict(generate_sentencepiece_mutants(suite) if path.suffix == ".model" else generate_json_mutants(suite))
    surviving_mutants = set()
    for mutation_name, content in mutants.items():
        path.write_bytes(content)
        if tokconform.check(suite, tokenizer=path).exit_status != 1:
            surviving_mutants.add(mutation_name)
    assert mutants
    assert surviving_mutants == EQUIVALENT_MUTANTS.get(get_suite_id(suite), set())
