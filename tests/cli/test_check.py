"""`tokconform check` and `list`: targets, options and exit statuses."""

import json
import shutil
from pathlib import Path

import pytest

from tokconform import check
from tokconform.properties import PROPERTIES
from tokconform.properties.training import TRAINING_PROPERTIES

PASSING_SUITE_BODY = "properties: none\ncases: [{name: c, text: a, expect: {ids: [2, 43, 3]}}]\n"


@pytest.fixture
def suite(tmp_path, fixtures):
    """A passing suite, in a directory whose name has a space and an accent."""
    (directory := tmp_path / "my suités").mkdir()
    shutil.copy(fixtures / "wordpiece/tokenizer.json", directory / "the model.json")
    (directory / "s.tok.yaml").write_text(f"tokenizer: the model.json\n{PASSING_SUITE_BODY}")
    return directory / "s.tok.yaml"


def test_list_shows_every_property(cli):
    expected_ids = [*PROPERTIES, *(property.id for property in TRAINING_PROPERTIES)]
    assert [line.split()[0] for line in cli("list").stdout.splitlines()] == expected_ids


def test_paths_are_relative_to_suite_and_nothing_is_written(cli, suite, tmp_path):
    original_paths = sorted(tmp_path.rglob("*"))
    assert cli("check", ".").results["c"]["status"] == "passed"
    assert cli("check", suite.with_name("the model.json"), "--only", "padding").status == 0
    assert sorted(tmp_path.rglob("*")) == original_paths


def test_tokenizer_option_overrides_suite(cli, suite, fixtures):
    assert cli("check", suite, "-t", fixtures / "byte-bpe/tokenizer.json").status == 1
    assert cli("check", suite, "-t", "py:tokenizers:Tokenizer.from_file {file}").status == 0


def test_discovered_suite_does_not_run_code(cli, tmp_path, fixtures):
    shutil.copytree(fixtures / "wordpiece", tmp_path / "model")
    (tmp_path / "model/s.tok.yaml").write_text("tokenizer: py:untrusted.py:create_tokenizer\n")
    (tmp_path / "model/untrusted.py").write_text("open('ran', 'w')")
    run = cli("check", "model", "--only", "knows-words")
    assert (run.status, run.results["knows-words"]["status"]) == (2, "passed")
    assert "tokconform check model model/s.tok.yaml" in run.stdout
    assert cli("check", ".").status == 2
    assert not (tmp_path / "ran").exists()


def test_loader_arguments_and_known_failures(cli, tmp_path, fixtures):
    command = "check", fixtures / "wordpiece", "--only", "case-fits-vocabulary", "--arg", "do_lower_case=False"
    assert cli(*command).get_causes("case-fits-vocabulary") == ["uncased-vocabulary"]
    (tmp_path / "known.yaml").write_text("known_failures: [{check: case-fits-vocabulary, reason: why}]")
    assert cli(*command, "--known-failures", "known.yaml").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.tok.yaml"], "nowhere.tok.yaml: cannot be read"),
        (["nowhere.json"], "no such file"),
        (["builtin:modles"], "Did you mean 'models'?"),
        (["builtin:models", "--only", "roundtrip"], "Did you mean 'round-trip'?"),
        (["builtin", "--arg", "x"], "not KEY=VALUE"),
        (["builtin", "--for", "10"], "such as 30s"),
        (["nowhere.json", "-t", "other.json"], "not a suite"),
    ],
)
def test_invalid_arguments_exit_2_with_cause(cli, arguments, message):
    run = cli("check", *arguments)
    assert (run.status, message in run.stdout + run.stderr, "Traceback" in run.stderr) == (2, True, False)


def test_encode_only_object_is_checked(cli, tmp_path):
    (tmp_path / "custom.py").write_text(
        "class CustomTokenizer:\n    def encode(self, text):\n        return list(map(ord, text))"
    )
    run = cli("check", "py:custom:CustomTokenizer", "--effort", "quick")
    assert (run.status, run.results["ids-in-range"]["status"]) == (0, "passed")
    assert (run.results["round-trip"]["status"], run.results["round-trip"]["reason"]) == (
        "skipped",
        "the tokenizer has no decode",
    )


def test_schema_is_json(cli):
    assert "cases" in json.loads(cli("schema").stdout)["properties"]


def test_report_does_not_overwrite_tokenizer(cli, suite):
    model = suite.with_name("the model.json")
    original_bytes = model.read_bytes()
    run = cli("check", suite, "--html", model)
    assert (run.status, "would overwrite" in run.stderr, model.read_bytes()) == (2, True, original_bytes)


def test_misspelled_known_failure_gets_suggestion(cli, suite, tmp_path):
    (tmp_path / "known.yaml").write_text("known_failures: [{check: roundtrip, reason: why}]")
    assert "Did you mean 'round-trip'?" in cli("check", suite, "--known-failures", "known.yaml").stderr


def test_config_json_is_not_loaded_as_tokenizer(cli, fixtures):
    assert "specify their directory" in cli("check", fixtures / "wordpiece/tokenizer_config.json").stdout


def test_well_known_pipelines_conform(cli, fixtures):
    """CLIP is the exception: its tokenizer.json alone leaves `</w>` in the decoded text."""
    results = cli("check", *sorted(fixtures.glob("pipelines/*.json")), "--effort=quick").report["results"]
    failed = [(Path(result["tokenizer"]).stem, result["id"]) for result in results if result["status"] == "failed"]
    assert failed == [("clip", "round-trip")]
    causes = {finding["cause"] for result in results for finding in result["findings"]}
    assert causes >= {"no-post-processor", "leading-space-taken-for-prefix"}


@pytest.mark.parametrize(
    "name",
    [
        *("added-tokens/normalized", "decoders/bpe", "decoders/ctc", "decoders/wordpiece-prefix"),
        *("truncation/stride", "decoders/metaspace"),
    ],
)
def test_unusual_valid_file_conforms(fixtures, name):
    report = check(fixtures / f"{name}.json", effort="quick")
    assert [(result.id, result.findings[0].cause) for result in report.results if result.is_failure()] == []


def test_byte_protein_and_speech_tokenizers_conform(tmp_path):
    from transformers import ByT5Tokenizer, EsmTokenizer, Wav2Vec2CTCTokenizer

    (tmp_path / "vocab.txt").write_text("\n".join(["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERT", "<mask>"]))
    letters = ["<pad>", "<s>", "</s>", "<unk>", *"|abcdefghijklmnopqrstuvwxyz'"]
    (tmp_path / "vocab.json").write_text(json.dumps({token: id for id, token in enumerate(letters)}))
    protein_tokenizer, speech_tokenizer = (
        EsmTokenizer(str(tmp_path / "vocab.txt")),
        Wav2Vec2CTCTokenizer(str(tmp_path / "vocab.json")),
    )
    assert check(ByT5Tokenizer(), protein_tokenizer, speech_tokenizer, effort="quick").ok
