"""A fingerprint detects every change to a tokenizer, with no false positives."""

import hashlib
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.json_files import edit_json
from tokconform import Adapter, check, load
from tokconform.adapter_runtime.api_probes.parts import API_PARTS
from tokconform.adapter_runtime.errors import SuiteError
from tokconform.adapter_runtime.inference.token_text import BYTE_ALPHABET
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators import frozen_inputs
from tokconform.properties.fingerprint import compare_version_1_parts
from tokconform.suite.digests import PARTS, compute_fingerprint
from tokconform.suite.splice import parse_suite, rewrite_suite

QUICK_PARTS = PARTS.keys() - {"characters", *API_PARTS}
RECORDED_DIRECTORY = Path(__file__).parents[1] / "recorded"
TEMPLATE = "{% for m in messages %}{{ m.content }}\n{% endfor %}{% if tools %}tools{% endif %}"
FINGERPRINTS = {}
"""By the contents of a tokenizer's files and the names of the parts, since most tests start from the same files."""


def write_version_1_suite(directory, spec, part_names=QUICK_PARTS):
    """Write a suite that contains only a version 1 fingerprint of `spec`, and return its path."""
    path, text = directory / "gate.tok.yaml", f"tokenizer: {json.dumps(str(spec))}\nproperties: none\n"
    files = sorted(spec.iterdir()) if spec.is_dir() else [spec]
    if (key := (*map(Path.read_bytes, files), *sorted(part_names))) not in FINGERPRINTS:
        FINGERPRINTS[key] = compute_fingerprint(TokenizerUnderTest(load(spec)), part_names, version=1)
    path.write_text(rewrite_suite(text, replace(parse_suite(str(path), text), fingerprint=FINGERPRINTS[key])))
    return path


def get_changed_parts(suite, **options):
    findings = check(suite, **options)["fingerprint"].findings
    return {part for finding in findings if finding.severity == "failed" for part in finding.cause.split("+")}


@pytest.fixture
def model(tmp_path, fixtures):
    directory = shutil.copytree(fixtures / "byte-bpe", tmp_path / "model")
    edit_json(directory / "tokenizer_config.json", lambda config: config.update(chat_template=TEMPLATE))
    return directory


def test_probes_are_frozen():
    tokens = ["Ġcat", "##ing", "▁a", "Ã", "b</w>", "中"]
    probes = [
        frozen_inputs.list_probe_texts(),
        frozen_inputs.list_character_probes(),
        frozen_inputs.list_vocabulary_probes(tokens),
        frozen_inputs.build_texts_with_tokens(["<a{}>"]),
    ]
    probes += [frozen_inputs.PAIRS, frozen_inputs.LONG_TEXT, frozen_inputs.CONVERSATIONS]
    assert hashlib.sha256(json.dumps(probes).encode()).hexdigest()[:16] == "ffe1b49b55b01a2e"
    assert len(set("".join(frozen_inputs.list_character_probes()))) == 0x110000 - 0x800


@pytest.mark.parametrize("suite", sorted(RECORDED_DIRECTORY.glob("*.yaml")), ids=lambda path: path.name)
def test_suite_recorded_by_first_release_passes(suite):
    """The files in tests/recorded must never be re-recorded."""
    report = check(suite)
    assert {result.status for result in report.results} == {"passed"}
    assert report["fingerprint"].checked


def test_recorded_suites_cover_every_part():
    suites = [parse_suite("", path.read_text("utf-8")) for path in RECORDED_DIRECTORY.glob("*.yaml")]
    assert {name for suite in suites for name in suite.fingerprint.parts} == PARTS.keys() - API_PARTS.keys()


def swap_items(items, first_key, second_key):
    items[first_key], items[second_key] = items[second_key], items[first_key]


@pytest.mark.parametrize(
    ("name", "mutate", "expected_parts"),
    [
        ("byte-bpe/tokenizer.json", lambda document: swap_items(document["model"]["merges"], -1, -2), {"merges"}),
        ("byte-bpe/tokenizer.json", lambda document: document["model"]["merges"].pop(), {"merges", "words"}),
        (
            "byte-bpe/tokenizer.json",
            lambda document: swap_items(document["model"]["vocab"], "Ā", "ā"),
            {"vocabulary", "texts"},
        ),
        (
            "byte-bpe/tokenizer.json",
            lambda document: document.update(normalizer={"type": "NFC"}),
            {"normalizer", "texts"},
        ),
        (
            "byte-bpe/tokenizer.json",
            lambda document: document.update(
                normalizer={"type": "Replace", "pattern": {"String": "xq zj"}, "content": ""}
            ),
            {"normalizer"},
        ),
        (
            "byte-bpe/tokenizer.json",
            lambda document: document["pre_tokenizer"].update(add_prefix_space=True),
            {"texts"},
        ),
        ("byte-bpe/tokenizer.json", lambda document: document["added_tokens"][0].update(rstrip=True), {"added-tokens"}),
        (
            "byte-bpe/tokenizer.json",
            lambda document: document["added_tokens"][0].update(special=False),
            {"special-decoding"},
        ),
        (
            "wordpiece/tokenizer.json",
            lambda document: document["added_tokens"][0].update(normalized=True),
            {"added-tokens"},
        ),
        (
            "wordpiece/tokenizer.json",
            lambda document: document["added_tokens"][0].update(lstrip=True),
            {"added-token-offsets"},
        ),
        (
            "wordpiece/tokenizer.json",
            lambda document: document["decoder"].update(cleanup=False),
            {"decoder", "decoding"},
        ),
        (
            "wordpiece/tokenizer.json",
            lambda document: document["model"].update(max_input_chars_per_word=99),
            {"model-options"},
        ),
        ("wordpiece/tokenizer.json", lambda document: document.update(post_processor=None), {"pairs", "type-ids"}),
        ("models/unigram.json", lambda document: document["model"]["vocab"][-1].__setitem__(1, -30.5), {"scores"}),
        ("truncation/left.json", lambda document: document.update(truncation=None), {"defaults", "truncation"}),
    ],
)
def test_file_edit_changes_affected_parts(tmp_path, fixtures, name, mutate, expected_parts):
    path = Path(shutil.copy(fixtures / name, tmp_path))
    suite = write_version_1_suite(tmp_path, path)
    edit_json(path, mutate)
    assert expected_parts <= get_changed_parts(suite)


@pytest.mark.parametrize(
    ("mutate", "message"),
    [
        (lambda document: document.pop("chat_template"), "changed: chat (removed), chat-template (removed)."),
        (
            lambda document: document.update(chat_template=TEMPLATE.replace("}tools", "}Tools")),
            "changed: chat-template.",
        ),
        (lambda document: document.update(chat_template=TEMPLATE.replace("\n", " ")), "changed: chat, chat-template."),
        (lambda document: document.update(pad_token=None), "pad-id (removed)"),
        (lambda document: document.update(mask_token="<|im_end|>"), "mask-id (added)"),
        (lambda document: document.update(eos_token="<|im_end|>"), "eos-id ("),
        (lambda document: document.update(model_max_length=2048), "changed: max-length (1024 to 2048)."),
        (lambda document: document.update(padding_side="left"), "changed: padding."),
    ],
)
def test_config_edit_is_reported(tmp_path, model, mutate, message):
    suite = write_version_1_suite(tmp_path, model)
    edit_json(model / "tokenizer_config.json", mutate)
    (finding,) = check(suite)["fingerprint"].findings
    assert message in finding.message
    assert f"tokconform diff {model} --old-rev" in finding.message
    assert (finding.severity, finding.location.line) == ("failed", 4)


def test_reformatted_files_pass(tmp_path, model):
    suite = write_version_1_suite(tmp_path, model)

    def reformat(document):
        document["model"]["vocab"] = dict(sorted(document["model"]["vocab"].items()))
        document["model"]["merges"] = [" ".join(pair) for pair in document["model"]["merges"]]
        document["decoder"] = {"type": "Sequence", "decoders": [document["decoder"]]}

    edit_json(model / "tokenizer.json", reformat)
    edit_json(model / "tokenizer_config.json", lambda config: config.pop("chat_template"))
    (model / "chat_template.jinja").write_bytes(f"{TEMPLATE}\n".replace("\n", "\r\n").encode())
    assert check(suite)["fingerprint"].status == "passed"
    load(model).save(str(tmp_path / "saved"))
    assert check(suite, tokenizer=tmp_path / "saved")["fingerprint"].status == "passed"


def test_other_library_is_compared_on_supported_parts(tmp_path, model):
    import tiktoken

    suite = write_version_1_suite(tmp_path, model)
    (finding,) = check(suite, tokenizer=model / "tokenizer.json")["fingerprint"].findings
    assert (finding.severity, finding.cause) == ("warned", "unjudged")
    assert finding.message.endswith("not be compared: bos-id, eos-id, unk-id, chat, chat-template, max-length")

    original, byte_by_character = load(model), {character: byte for byte, character in BYTE_ALPHABET.items()}
    special_tokens = {token.content: id for id, token in original.added_tokens.items()}
    ranks = {
        bytes(map(byte_by_character.get, token)): id
        for token, id in original.vocabulary.items()
        if token not in special_tokens
    }
    split_pattern = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    equivalent, different = (
        tiktoken.Encoding("tiny", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_tokens)
        for pattern in (split_pattern, split_pattern.replace(" ?", "", 1))
    )
    assert not get_changed_parts(suite, tokenizer=equivalent)
    assert "texts" in get_changed_parts(suite, tokenizer=different)


@pytest.mark.parametrize(
    ("python_variable", "name"),
    [
        pytest.param("TRANSFORMERS4_PYTHON", "", marks=pytest.mark.needs("TRANSFORMERS4_PYTHON")),
        pytest.param("PORTS_PYTHON", "tokenizer.json", marks=pytest.mark.needs("PORTS_PYTHON")),
    ],
)
def test_equivalent_release_passes(tmp_path, model, cli, python_variable, name):
    run = cli(
        "check",
        write_version_1_suite(tmp_path, model / name),
        f"--python={os.environ[python_variable]}",
        env={"PYTHONPATH": str(RECORDED_DIRECTORY.parents[1])},
    )
    assert (run.status, run.get_causes("fingerprint")) == (0, [])


def test_other_release_may_change_declarations_but_not_lose_features(model):
    recorded = compute_fingerprint(TokenizerUnderTest(load(model)), QUICK_PARTS)
    parts = {name: digest for name, digest in recorded.parts.items() if name not in ("pad-id", "offsets")}
    current = replace(recorded, parts={**parts, "decoder": "other"})
    assert compare_version_1_parts(recorded, current) == (["decoder", "pad-id", "offsets"], [])
    assert compare_version_1_parts(recorded, replace(current, versions={"transformers": "9"})) == (
        ["pad-id"],
        ["decoder", "offsets"],
    )


def test_sentencepiece_scores_are_read(tmp_path, fixtures):
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    path = Path(shutil.copy(fixtures / "sentencepiece/unigram.model", tmp_path))
    suite, proto = write_version_1_suite(tmp_path, path), ModelProto.FromString(path.read_bytes())
    proto.pieces[-1].score += 0.001
    path.write_bytes(proto.SerializeToString())
    assert "scores" in get_changed_parts(suite)


class EncodeOnlyAdapter(Adapter):
    """An adapter that implements only `encode`, and applies `preprocess` to each text."""

    def __init__(self, preprocess=lambda text: text):
        self.preprocess = preprocess

    def encode(self, text):
        return list(self.preprocess(text).encode())


def test_single_code_point_or_exception_is_detected(tmp_path):
    recorded = compute_fingerprint(TokenizerUnderTest(EncodeOnlyAdapter()))
    lossy_adapter = EncodeOnlyAdapter(lambda text: text.replace("\U0004abcd", ""))
    assert compare_version_1_parts(recorded, compute_fingerprint(TokenizerUnderTest(lossy_adapter))) == (
        ["characters"],
        [],
    )
    assert compare_version_1_parts(
        recorded,
        compute_fingerprint(TokenizerUnderTest(EncodeOnlyAdapter(lambda text: None if text == "\r\r" else text))),
    ) == (
        ["texts"],
        [],
    )


def test_message_suggests_diff_command(tmp_path, model):
    suite = write_version_1_suite(tmp_path, model)
    suite.write_text(suite.read_text().replace('transformers: "', 'transformers: "0.').replace('words: "', 'words: "x'))
    (finding,) = check(suite)["fingerprint"].findings
    assert f"changed: words. To see the texts: tokconform diff {model} --old-with=transformers==0." in finding.message
    finding = check(suite, tokenizer=model / "tokenizer.json")["fingerprint"].findings[0]
    assert finding.message.endswith(f"tokconform diff {model} {model}/tokenizer.json")


def test_blank_fingerprint_fails(tmp_path, fixtures):
    (suite := tmp_path / "a.tok.yaml").write_text(f"tokenizer: {fixtures}/models/bpe.json\nfingerprint:\n")
    assert get_changed_parts(suite, only="fingerprint") == {"unrecorded"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{version: 4, library: a, parts: {new: b}}", "1:24: this tokconform reads fingerprint version 1 to 3"),
        ("{version: 1, library: a, parts: {}, files: {}}", "version 1 has no 'files'"),
        ("{version: 1, library: a, parts: {merge: b}}", "Did you mean 'merges'"),
        ("{version: 1, library: a}", "'parts' is missing"),
    ],
)
def test_invalid_fingerprint_is_rejected(text, message):
    with pytest.raises(SuiteError, match=message):
        parse_suite("a", f"fingerprint: {text}")
