"""Conversations of every shape, between bare templates, model directories and the templates of GGUF files."""

import shlex
import sys

import pytest

from tests.comparison.chat_diffs import BOS_TOKEN, build_template, diff_chats, write_model
from tests.comparison.quick_diffs import run_quick_diff
from tests.gguf_files import write_gguf
from tokconform import check, load
from tokconform.adapter_runtime.errors import LoadError
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.loading import loaders

TEMPLATE = build_template()
ARGUMENTS = "call.function.arguments"
COMPACT_ARGUMENTS = build_template(arguments=f"{ARGUMENTS} | tojson(separators=(',', ':'))")


def write_templates(directory, *sources):
    paths = [directory / f"{index}.jinja" for index in range(len(sources))]
    for path, source in zip(paths, sources, strict=True):
        path.write_text(source)
    return paths


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("{# a comment #}" + TEMPLATE, {}),
        (COMPACT_ARGUMENTS, {"rendered:tool-call": "failed"}),
        (build_template(arguments=f"{ARGUMENTS} | tojson(ensure_ascii=true)"), {"rendered:string-arguments": "warned"}),
        (TEMPLATE.replace("tools | tojson", "tools | tojson(indent=2)"), {"rendered:tools": "failed"}),
        (TEMPLATE.replace("m.tool_calls or []", "(m.tool_calls or [])[:1]"), {"rendered:parallel-calls": "warned"}),
        (
            build_template(content="m.content.strip() if m.content is string else m.content"),
            {"rendered:trim": "failed"},
        ),
        (build_template(header="{{ bos_token * 2 }}"), {"bos-token": "failed"}),
        (
            build_template(arguments=f"{ARGUMENTS} if {ARGUMENTS} is string else {ARGUMENTS} | tojson"),
            {"repaired:arguments-as-string": "warned"},
        ),
    ],
)
def test_severity_follows_the_shape_and_each_difference_has_one_cause(tmp_path, new, expected):
    old, port = map(load, write_templates(tmp_path, TEMPLATE, new))
    port.library = "another engine"
    assert diff_chats(old, port) == expected


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (TEMPLATE.replace("m.tool_calls or []", "(m.tool_calls or [])[:1]"), "rendered:parallel-calls"),
        (TEMPLATE + "{% if messages[-1].role == 'critic' %}!{% endif %}", "rendered"),
    ],
)
def test_edited_template_fails_on_a_less_common_conversation(tmp_path, new, cause):
    assert diff_chats(write_model(tmp_path / "old", TEMPLATE), write_model(tmp_path / "new", new)) == {cause: "failed"}


@pytest.mark.parametrize(
    ("statement", "known_cause", "status"),
    [
        ("{{ raise_exception('no') }}", "raises-TemplateError:tools", "known"),
        ("{{ raise_exception('no') }}", "raises-TemplateError", "known"),
        ("!", "rendered:add_generation_prompt+tools", "known"),
        ("!", "rendered:parallel-calls", "failed"),
    ],
)
def test_known_failure_of_another_shape_does_not_match(tmp_path, statement, known_cause, status):
    write_templates(tmp_path, TEMPLATE, f"{TEMPLATE}{{% if messages[-1].tool_calls %}}{statement}{{% endif %}}")
    (suite := tmp_path / "suite.tok.yaml").write_text(
        "tokenizer: 1.jinja\nreference: 0.jinja\nproperties: []\n"
        f"known_failures: [{{check: same-chat, cause: '{known_cause}', reason: intended}}]\n"
    )
    assert check(suite, only="same-chat", effort="quick")["same-chat"].status == status


@pytest.mark.parametrize(
    ("new", "former_cause"), [("{{ m.content | trim }}", "rendered:space"), ("{{ m.content }} 2 Jan 2020", "rendered")]
)
def test_known_failure_with_a_former_cause_still_matches(cli, tmp_path, new, former_cause):
    old = new.replace(" | trim", "").replace("2 Jan", "1 Jan")
    write_templates(tmp_path, *(f"{{% for m in messages %}}{turn};{{% endfor %}}" for turn in (old, new)))
    (tmp_path / "suite.tok.yaml").write_text(
        "tokenizer: 1.jinja\nreference: 0.jinja\nproperties: []\n"
        f"known_failures: [{{check: same-chat, cause: '{former_cause}', reason: intended}}]\n"
    )
    run = cli("check", "suite.tok.yaml", "--effort", "quick")
    assert (run.status, run.results["same-chat"]["status"]) == (0, "known"), run.stdout


def test_default_of_a_switch_is_named(tmp_path):
    old, new = (f"{TEMPLATE}{{% if think | default({value}) %}}<think>{{% endif %}}" for value in ("true", "false"))
    assert diff_chats(*write_templates(tmp_path, old, new)) == {"default:think": "failed"}


def test_bare_reference_takes_the_tokens_of_a_directory(tmp_path):
    (path,), directory = write_templates(tmp_path, TEMPLATE), write_model(tmp_path / "model", TEMPLATE)
    statuses = {result.id: result.status for result in run_quick_diff(path, directory).results}
    assert (statuses.pop("same-chat"), set(statuses.values())) == ("passed", {"skipped"})


def test_directories_are_compared_on_every_shape(tmp_path):
    old, new = write_model(tmp_path / "old", TEMPLATE), write_model(tmp_path / "new", COMPACT_ARGUMENTS)
    assert diff_chats(old, new) == {"rendered:tool-call": "failed"}


@pytest.fixture
def gguf_path(fixtures, tmp_path, monkeypatch):
    monkeypatch.setattr(loaders, "is_module_installed", lambda name: name != "llama_cpp")
    return write_gguf(fixtures / "pipelines/llama-3.json", tmp_path / "model.gguf", "llama-bpe", True, TEMPLATE)


def test_gguf_template_is_read_without_llama_cpp(tmp_path, gguf_path):
    assert (
        load(gguf_path).run(Input(messages=[{"role": "user", "content": "a"}]))["rendered"] == f"{BOS_TOKEN}[user] a;"
    )
    same, other = write_templates(tmp_path, TEMPLATE, COMPACT_ARGUMENTS)
    assert diff_chats(other, gguf_path) == {"rendered:tool-call": "failed"}
    assert diff_chats(same, f"jinja:{gguf_path}") == {}


def test_gguf_vocabulary_is_not_evaluated_without_llama_cpp(tmp_path, gguf_path):
    report = run_quick_diff(write_model(tmp_path / "model", TEMPLATE), gguf_path)
    assert (report["same-ids"].status, report["same-chat"].status) == ("error", "passed")
    assert "pip install llama-cpp-python" in report["same-ids"].reason


def test_named_gguf_template_is_selected_by_tools(fixtures, tmp_path):
    templates = [{"name": name, "template": name} for name in ("default", "tool_use", "rag")]
    path = write_gguf(fixtures / "byte-bpe/tokenizer.json", tmp_path / "model.gguf", chat_template=templates)
    options = ({}, {"tools": []}, {"chat_template": "rag"})
    texts = [load(f"jinja:{path}").run(Input(messages=[], options=option))["rendered"] for option in options]
    assert texts == ["default", "tool_use", "rag"]


@pytest.mark.parametrize(
    ("corrupt_bytes", "message"),
    [
        (lambda data: b"<html>", "not a GGUF file"),
        (lambda data: data[:1000], "may be truncated"),
        (lambda data: data[:24] + b"\xff" * 8 + data[32:], "invalid at byte 32"),
        (lambda data: data[:4] + b"\0\0\0\3" + data[8:], "only little-endian"),
    ],
)
def test_corrupt_gguf_metadata_is_reported(gguf_path, corrupt_bytes, message):
    gguf_path.write_bytes(corrupt_bytes(gguf_path.read_bytes()))
    with pytest.raises(LoadError, match=message):
        load(gguf_path)


def test_program_without_vocabulary_is_compared(tmp_path):
    old, new = write_templates(tmp_path, TEMPLATE, COMPACT_ARGUMENTS)
    program = f"cmd:{shlex.join([sys.executable, '-m', 'tokconform', 'serve', str(new)])}"
    assert diff_chats(old, program) == {"rendered:tool-call": "failed"}
