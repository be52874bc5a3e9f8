"""`fix` applies only the corrections that it has verified."""

import os
import subprocess
from dataclasses import replace

import pytest
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from scripts.download_tokenizers import download_tokenizers
from tests.fault_corpus.fixture_files import FIXTURES, copy_fixture, copy_pipeline, read_json, write_json
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli import main
from tokconform.fixing.verification import Fixer
from tokconform.isolation.pool import Pool
from tokconform.runner.settings import Settings
from tokconform.source import Source

CHATML = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
CHATML += "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
END_OF_TEXT_ID = 656


@pytest.fixture(scope="module")
def pool():
    with Pool(1) as pool:
        yield pool


@pytest.fixture
def standard_runs():
    return []


@pytest.fixture
def run_fixer(pool, tmp_path_factory, monkeypatch, standard_runs):
    """Return a function that corrects a model. To save time, its verification runs only the properties `only`.

    With `standard_only`, the effort is standard, which here adds those properties and no inputs.
    """
    run_suites = Fixer._run_suites

    def run(spec, only, standard_only=None, **chosen_values):
        def run_selected_properties(fixer, suites, **patterns):
            selection = [(id, None) for id in only]
            if fixer.settings.effort == "standard":
                standard_runs.append("diff" if suites[0].reference else patterns.get("only", "check"))
                selection += [(id, None) for id in standard_only]
            suites = [replace(suite, properties=selection) if suite.properties is None else suite for suite in suites]
            return run_suites(replace(fixer, settings=Settings(effort="quick")), suites, **patterns)

        monkeypatch.setattr(Fixer, "_run_suites", run_selected_properties)
        settings = Settings(effort="quick" if standard_only is None else "standard")
        fixer = Fixer(settings, pool, lambda *_: None, tmp_path_factory.mktemp("copies"))
        fixer.apply_corrections(Source(str(spec)), chosen_values)
        return fixer

    return run


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def read_copy(fixer, name):
    return read_json(fixer.current.model.files.directory / name)


def test_smollm2_gets_the_ids_of_its_tokenizer_json(run_fixer, tmp_path):
    fixer = run_fixer("HuggingFaceTB/SmolLM2-135M-Instruct", ["matches-files"])
    directory = fixer.current.model.files.directory
    expected_ids = Tokenizer.from_file(str(directory / "tokenizer.json")).encode("x =  1").ids
    tokenizer = AutoTokenizer.from_pretrained(directory)
    tokenizer.save_pretrained(tmp_path)
    assert tokenizer.encode("x =  1") == AutoTokenizer.from_pretrained(tmp_path).encode("x =  1") == expected_ids
    assert fixer.changes_ids and (fixer.original.report.exit_status, fixer.current.report.exit_status) == (1, 0)


def test_deepseek_v3_regains_its_bos(run_fixer):
    original_directory = download_tokenizers() / "deepseek-v3"
    fixer = run_fixer(original_directory, ["framing"])
    tokenizer = AutoTokenizer.from_pretrained(fixer.current.model.files.directory)
    assert tokenizer.encode("Hi") == [tokenizer.bos_token_id, *tokenizer.encode("Hi", add_special_tokens=False)]
    assert read_copy(fixer, "tokenizer.json")["model"] == read_json(original_directory / "tokenizer.json")["model"]


@pytest.mark.parametrize(("stale_value", "expected"), [(7, END_OF_TEXT_ID), ([128001], [END_OF_TEXT_ID])])
def test_stale_stop_id_is_replaced_in_both_configs(run_fixer, tmp_path, stale_value, expected):
    copy_fixture("byte-bpe", tmp_path)
    write_json(tmp_path / "generation_config.json", {"eos_token_id": stale_value, "top_k": 5})
    write_json(tmp_path / "config.json", {"text_config": {"eos_token_id": 9}})
    fixer = run_fixer(tmp_path, ["special-ids", "files-agree"])
    assert read_copy(fixer, "generation_config.json") == {"eos_token_id": expected, "top_k": 5}
    assert read_copy(fixer, "config.json") == {"text_config": {"eos_token_id": END_OF_TEXT_ID}}
    assert not (fixer.changes_ids or fixer.current.findings)


def test_end_of_turn_becomes_a_stop_token_and_eos_token_is_a_choice(run_fixer, tmp_path):
    copy_fixture("byte-bpe", tmp_path, tokenizer_config=lambda config: config.update(chat_template=CHATML))
    write_json(tmp_path / "generation_config.json", {"eos_token_id": END_OF_TEXT_ID})
    fixer = run_fixer(tmp_path, ["chat-stop-token"])
    stop_ids = [END_OF_TEXT_ID, fixer.current.model.vocabulary["<|im_end|>"]]
    assert read_copy(fixer, "generation_config.json") == {"eos_token_id": stop_ids}
    assert list(fixer.current.findings) == [("chat-stop-token", "stop-token-not-in-eos_token")]
    assert not run_fixer(tmp_path, ["chat-stop-token", "special-ids"], eos_token="<|im_end|>").current.findings


@pytest.mark.needs("TRANSFORMERS4_PYTHON")
def test_config_and_truncation_are_corrected_for_other_readers(run_fixer, tmp_path):
    config = {"tokenizer_class": "TokenizersBackend", "extra_special_tokens": ["<|im_end|>"]}
    truncation = {"direction": "Left", "max_length": 8, "strategy": "LongestFirst", "stride": 0}
    copy_fixture("byte-bpe", tmp_path, tokenizer=lambda document: document.update(truncation=truncation))
    write_json(tmp_path / "tokenizer_config.json", config)
    fixer = run_fixer(tmp_path, ["files-agree"])
    assert (len(fixer.applied), fixer.current.findings) == (3, {})
    assert read_copy(fixer, "tokenizer.json")["truncation"] is None
    program = "import sys, transformers; print(transformers.AutoTokenizer.from_pretrained(sys.argv[1]).truncation_side)"
    command = [os.environ["TRANSFORMERS4_PYTHON"], "-c", program, fixer.current.model.files.directory]
    assert subprocess.check_output(command, text=True) == "left\n"


def test_corrections_from_the_quick_effort_share_one_whole_check(run_fixer, standard_runs, tmp_path):
    copy_fixture("byte-bpe", tmp_path)
    write_json(tmp_path / "generation_config.json", {"eos_token_id": 128001})
    fixer = run_fixer(tmp_path, ["special-ids"], standard_only=[], model_max_length=99)
    assert (len(fixer.applied), fixer.current.findings, standard_runs) == (2, {}, ["check", "diff"])


def test_finding_of_the_standard_effort_is_compared_with_the_original_and_corrected(run_fixer, standard_runs, tmp_path):
    copy_fixture("byte-bpe", tmp_path)
    write_json(tmp_path / "generation_config.json", {"eos_token_id": 128001})
    fixer = run_fixer(tmp_path, ["framing"], standard_only=["special-ids"], model_max_length=99)
    assert standard_runs == ["check", ["special-ids"], "diff", "check", "diff"]
    assert fixer.original.findings and not fixer.current.findings


def test_new_failure_at_the_standard_effort_rejects_the_correction(run_fixer, tmp_path):
    config = {"chat_template": CHATML, "eos_token": "<|im_end|>"}
    copy_fixture("byte-bpe", tmp_path, tokenizer_config=lambda document: document.update(config))
    with pytest.raises(TokconformError, match="nothing was written, because the copy fails chat-stop-token"):
        run_fixer(tmp_path, ["framing"], standard_only=["chat-stop-token"], eos_token="<|im_start|>")


def test_correction_that_leaves_the_finding_is_rejected(run_fixer, tmp_path):
    """The generic class ignores add_prefix_space, so it does not match these files either."""
    copy_pipeline(tmp_path, "smollm-2", tokenizer_class="GPT2Tokenizer", add_prefix_space=True)
    fixer = run_fixer(tmp_path, ["matches-files"])
    assert fixer.current is fixer.original
    assert fixer.rejections["matches-files", "pre-tokenizer"].endswith("but the finding remains")


def test_correction_that_changes_something_else_is_rejected(run_fixer, tmp_path):
    """As the unknown token, a word becomes an added token, which also matches inside other words."""
    copy_fixture("wordpiece", tmp_path)
    with pytest.raises(TokconformError, match="nothing was written, because it also changes same-"):
        run_fixer(tmp_path, ["special-ids"], unk_token="the")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"pad_token": "<new>"}, "not in the vocabulary"),
        ({"pad_tokn": "a"}, "Did you mean 'pad_token'"),
        ({"model_max_length": True}, "positive integer"),
        ({"add_bos_token": "yes"}, "true or false"),
    ],
)
def test_invalid_choice_is_rejected(run_fixer, values, message):
    with pytest.raises(TokconformError, match=message):
        run_fixer(FIXTURES / "byte-bpe", [], **values)


def test_conforming_model_is_copied_unchanged(tmp_path, capsys):
    copy_fixture("wordpiece", tmp_path / "model")
    expected = read_files(tmp_path / "model")
    (tmp_path / "model/model.safetensors").touch()
    assert main(["fix", str(tmp_path / "model"), "-o", str(tmp_path / "new/copy"), "--effort=quick"]) == 0
    assert read_files(tmp_path / "new/copy") == expected and "unchanged" in capsys.readouterr().out


def test_command_prints_the_diff_and_keeps_the_original(tmp_path, capsys):
    path = FIXTURES / "truncation/left.json"
    original = path.read_bytes()
    assert main(["fix", str(path), "-o", str(tmp_path), "--effort=quick"]) == 0
    assert path.read_bytes() == original
    assert read_json(tmp_path / "left.json") == {**read_json(path), "truncation": None}
    output = capsys.readouterr().out
    assert '+"truncation": null' in output and "already trained on the wrong ids" in output


@pytest.mark.parametrize(
    ("output_name", "message"),
    [("model", "is the original"), ("link", "is the original"), (".", "is not empty"), ("file/copy", "not a writable")],
)
def test_unsafe_output_directory_is_rejected(tmp_path, capsys, output_name, message):
    copy_fixture("byte-bpe", tmp_path / "model")
    (tmp_path / "link").symlink_to("model")
    (tmp_path / "file").touch()
    assert main(["fix", str(tmp_path / "model"), "-o", str(tmp_path / output_name)]) == 2
    assert message in capsys.readouterr().err
