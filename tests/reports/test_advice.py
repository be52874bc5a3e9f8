"""Every finding says what to do next, and its program shows the bug with the library alone."""

import json
import os
import re
import shlex

import pytest

from tests.fault_corpus.fixture_files import FIXTURES, copy_fixture, copy_pipeline
from tests.reports.rendering import RENDERERS, render_terminal
from tokconform import Finding, TokconformError, check, load
from tokconform.adapter_runtime.findings import Row
from tokconform.cli import main
from tokconform.properties import PROPERTIES
from tokconform.properties.comparisons import COMPARISONS, NEW_TOKEN_COMPARISONS
from tokconform.properties.fingerprint import FINGERPRINT_CHECK_ID
from tokconform.properties.training import TRAINING_PROPERTIES
from tokconform.reports.advice import get_advice, read_advice_table
from tokconform.results import Report, Result


@pytest.fixture
def overridden_pipeline(tmp_path):
    """A model whose class replaces the pre-tokenizer of its tokenizer.json."""
    copy_pipeline(tmp_path, "smollm-2", tokenizer_class="GPT2Tokenizer")
    return tmp_path


def run_programs(report):
    """Assert that each program of `report` that imports only a library fails, and return their checks' ids."""
    check_ids = set()
    for result in report.results:
        for finding in result.findings:
            if finding.python and "import tokconform" not in finding.python and "from tokconform" not in finding.python:
                with pytest.raises(BaseException) as raised:
                    exec(finding.python, {})
                exception_name = re.search(r"# raises (\w+)$", finding.python)
                assert raised.typename == (exception_name[1] if exception_name else "AssertionError"), finding.python
                check_ids.add(result.id)
    return check_ids


def test_every_check_has_advice():
    """To add a property, add its entry to tokconform/reports/advice.toml."""
    table = {id: entry for id, entry in read_advice_table().items() if not id.startswith("_")}
    properties = [*PROPERTIES.values(), *COMPARISONS, *NEW_TOKEN_COMPARISONS, *TRAINING_PROPERTIES]
    modules = {property.id: property.clauses[0].function.__module__ for property in properties}
    assert table.keys() == {FINGERPRINT_CHECK_ID, *(id for id in modules if modules[id].startswith("tokconform."))}
    assert [id for id, entry in table.items() if not (entry["impact"] and entry["fix"])] == []


@pytest.mark.parametrize(
    ("fields", "expected_text"),
    [
        ({"cause": "doubled"}, "once for every text"),
        ({"cause": "not-as-declared"}, "`tokconform fix org/model -o DIR`"),
        ({"cause": "raises-KeyError:digit"}, "catch the exception"),
        ({"cause": "doubled", "severity": "warned", "reason": "tokenizers: a bug"}, "report it to the library"),
    ],
)
def test_fix_depends_on_cause(fields, expected_text):
    assert expected_text in get_advice(Finding("a", **fields), Result("framing", "org/model", "failed")).fix


def test_command_in_fix_names_local_directory_and_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    (tmp_path / "my data.jsonl").touch()
    finding = Finding("a", cause="control-token", location=Row("my data.jsonl", 17))
    fix = get_advice(finding, Result("training-content", "model", "failed")).fix
    assert "`tokconform show model --corpus 'my data.jsonl' --row 17`" in fix
    assert "show SPEC" in get_advice(finding, Result("training-content", "CustomTokenizer", "failed")).fix


@pytest.mark.parametrize(
    ("statement", "expected_fix"),
    [("{{ message.content }", "Jinja syntax"), ("{{ message.missing.name }}", "at the line")],
)
def test_template_error_names_template_line(tmp_path, statement, expected_fix):
    path = tmp_path / "chat.jinja"
    path.write_text(f"{{% for message in messages %}}\n\n{statement}\n{{% endfor %}}")
    result = check(path, only="chat-keeps-content", effort="quick")["chat-keeps-content"]
    assert result.findings[0].message.endswith("(at chat_template:3)")
    advice = get_advice(result.findings[0], result)
    assert expected_fix in advice.fix
    assert advice.command == ""  # `show` rejects a bare template


@pytest.mark.parametrize("name", ["sft.jsonl", "custom.py"])
def test_data_or_code_as_target_gets_usage_hint(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(TokconformError, match="py:FILE:NAME, and data as TOKENIZER --corpus FILE"):
        load(tmp_path / name)


@pytest.mark.parametrize("format_name", RENDERERS)
def test_every_format_has_advice(format_name):
    findings = [Finding("a", "wrong", cause="ids")]
    result = Result("padding", "t", "failed", findings=findings, measure_command="tokconform check t")
    text = RENDERERS[format_name](Report([result]))
    assert all(part in text for part in ("The model attends to padding", "Pad every field", "tokconform check t"))


def test_report_of_conforming_model_has_no_advice():
    warning = Finding("a", "same id", cause="same-id", severity="warned")
    assert "Mask labels" not in render_terminal(Result("pad-is-eos", "t", "warned", findings=[warning]))


def test_program_replaces_yaml_and_passes_once_the_bug_is_fixed(overridden_pipeline):
    report = check(overridden_pipeline, only="matches-files", effort="quick")
    assert run_programs(report) == {"matches-files"}
    assert "suite's cases" not in render_terminal(*report.results)
    assert "suite's cases" in render_terminal(*report.results, verbose=True)
    copy_pipeline(overridden_pipeline, "smollm-2")
    exec(report["matches-files"].findings[0].python, {})


@pytest.mark.parametrize(
    ("name", "check_ids"),
    [
        ("byte-bpe", {"never-crashes", "batch-equals-single", "added-token-atomic", "control-token-injection"}),
        ("pipelines/t5.json", {"never-crashes", "overflow-windows", "split-special-tokens", "unicode-forms"}),
        ("pipelines/roberta.json", {"truncation"}),
        ("pipelines/smollm-2.json", {"control-token-injection"}),
    ],
)
def test_program_shows_library_bug(name, check_ids):
    assert run_programs(check(FIXTURES / name, only=check_ids, effort="quick")) == check_ids


def test_program_shows_chat_bug(tmp_path):
    template = "{% for message in messages[1:] %}{{ message.content }}<|endoftext|>{% endfor %}"
    copy_fixture("byte-bpe", tmp_path, tokenizer_config=lambda config: config.update(chat_template=template))
    assert run_programs(check(tmp_path, only="chat-keeps-content", effort="quick")) == {"chat-keeps-content"}


def test_object_has_no_library_program(overridden_pipeline):
    """The caller may have modified it after loading."""
    from transformers import AutoTokenizer

    report = check(AutoTokenizer.from_pretrained(overridden_pipeline), only="matches-files", effort="quick")
    assert report.exit_status == 1 and not run_programs(report)


def test_measure_command_runs_on_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [result] = check(FIXTURES / "models/bpe-missing-bytes.json", only="nothing-lost", effort="quick").results
    (tmp_path / "YOUR_DATA").write_text(f"a{result.findings[0].input.text}b\nplain\n", "utf-8")
    assert main([*shlex.split(result.measure_command)[1:], "--json=report.json", "--jobs=1"]) == 1
    [finding] = json.loads((tmp_path / "report.json").read_text())["results"][0]["findings"]
    assert (finding["row"], "measure_command" in finding) == (1, False) and finding["suggested_fix"]


@pytest.mark.needs("TRANSFORMERS4_PYTHON")
def test_program_is_written_in_another_interpreter(cli):
    options = ["--python", os.environ["TRANSFORMERS4_PYTHON"], "--only=added-token-atomic", "--effort=quick"]
    [finding] = cli("check", FIXTURES / "byte-bpe", *options).results["added-token-atomic"]["findings"]
    assert finding["python"].startswith("import transformers\n")
