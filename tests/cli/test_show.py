"""`tokconform show`."""

import json
import os

import pytest

from tests.tool_template import TOOL_TEMPLATE
from tokconform import Input
from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli import parse_arguments
from tokconform.reports.tokenization import render_html, render_lines
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.runner.tokenization import tokenize_input
from tokconform.source import Source
from tokconform.suite.model import Suite

MESSAGES = [{"role": "user", "content": "the cat"}, {"role": "assistant", "content": "sat"}]


def tokenize(path, input, **args):
    return tokenize_input(Suite(Source(str(path), args)), Session(Settings()), input)


def get_lines(tokenization, width=120, show_ids=False):
    return [line.plain for line in render_lines(tokenization, width, show_ids)]


def get_trained_text(lines):
    return "".join(line.removeprefix("trained ").replace("│", "") for line in lines if line.startswith("trained"))


def test_text_is_wrapped_with_its_ids(cli, fixtures):
    run = cli("show", fixtures / "wordpiece/tokenizer.json", "--ids", stdin="the cats", env={"COLUMNS": "16"})
    assert run.status == 0
    assert run.stdout == "│[CLS]│the│cat│\n│2    │140│333│\n│##s│[SEP]│\n│417│3    │\n\n5 tokens.\n"


@pytest.mark.needs("TRANSFORMERS4_PYTHON")
def test_conversation_from_stdin_in_another_interpreter(cli, fixtures, tmp_path):
    call = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "f"}}]}
    request = {"model": "m", "messages": [MESSAGES[0], call], "tools": [{"name": "f"}]}
    options = ["--arg", f"chat_template={TOOL_TEMPLATE}", "--python", os.environ["TRANSFORMERS4_PYTHON"]]
    run = cli("show", fixtures / "byte-bpe", "--messages", "-", "--html", "a.html", *options, stdin=json.dumps(request))
    assert (run.status, run.stderr) == (0, "")
    assert run.stdout.replace("│", "").lstrip().startswith('[{"name": "f"}]\\n')
    assert get_trained_text(run.stdout.splitlines()) == '{"name": "f"}<|im_end|>'
    assert (tmp_path / "a.html").read_text("utf-8").count('class="line trained"') == 1


def test_mask_is_derived_without_generation_tags(fixtures):
    template = TOOL_TEMPLATE.replace("{% generation %}", "").replace("{% endgeneration %}", "")
    lines = get_lines(tokenize(fixtures / "byte-bpe", Input(messages=MESSAGES), chat_template=template))
    assert get_trained_text(lines) == "sat<|im_end|>"
    assert "assistant_masks is all zeros" in lines[-1]


def test_control_characters_and_markup_stay_text(fixtures):
    tokenization = tokenize(fixtures / "byte-bpe/tokenizer.json", Input("\x1b[2J\\n\n🦩<script>"))
    first_line, second_line, *_ = (line.replace("│", "") for line in get_lines(tokenization))
    assert (first_line, second_line) == ("\\x1b[2J\\\\n\\n", "<0xF0><0x9F><0xA6><0xA9><script>")
    page = render_html(tokenization)
    assert "<code>&lt;</code>" in page
    assert "\x1b" not in page


def test_missing_template_is_reported(fixtures):
    with pytest.raises(TokconformError, match="has no chat template"):
        tokenize(fixtures / "byte-bpe/tokenizer.json", Input(messages=MESSAGES))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[]\n[]", "not one JSON value: Extra data: line 2"),
        ('{"conversations": []}', "must be a list of messages"),
        ('[{"role": "user"}, {"from": "gpt"}]', "at index 1 has no 'role'"),
        ('{"messages": [{"role": "user"}], "chat_template_kwargs": [1]}', "is not an object"),
    ],
)
def test_invalid_conversation_is_reported(tmp_path, content, message):
    (tmp_path / "chat.json").write_text(content)
    arguments = parse_arguments(["show", "unused", "--messages", str(tmp_path / "chat.json")])
    with pytest.raises(TokconformError, match=message):
        arguments.command(arguments)
