"""torch adds seconds to every import of transformers, so its tests run in a separate environment."""

import os
import subprocess

import pytest
from transformers import BertTokenizer

from conftest import TORCH_TESTS
from tokconform import check


@pytest.mark.needs("TORCH_PYTHON")
def test_torch_tests_pass_in_torch_environment(pytestconfig):
    command = [os.environ["TORCH_PYTHON"], "-m", "pytest", "-rs", "-p", "no:cacheprovider", *TORCH_TESTS]
    command.append("--tokconform-effort=quick")
    process = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
    assert "torch" not in "".join(line for line in process.stdout.splitlines() if line.startswith("SKIPPED"))


class FloatTensorTokenizer(BertTokenizer):
    def __call__(self, *args, **options):
        encoding = super().__call__(*args, **options)
        if options.get("return_tensors") == "pt":
            encoding["input_ids"] = encoding["input_ids"].float()
        return encoding


@pytest.mark.needs("torch")
class TestTensors:
    @pytest.mark.parametrize("name", ["byte-bpe", "wordpiece", "luke"])
    def test_conforming_tokenizer_passes(self, fixtures, name):
        assert check(fixtures / name, only="tensors")["tensors"].status == "passed"

    def test_fault_in_torch_tensors_only_is_found(self, fixtures):
        result = check(FloatTensorTokenizer.from_pretrained(fixtures / "wordpiece"), only="tensors")["tensors"]
        assert result.status == "failed"
        assert {finding.input.options["return_tensors"] for finding in result.findings} == {"pt"}
