"""Training against serving: the real llama-server and Node engine, and mocks of vLLM and SGLang."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from tests.comparison.chat_diffs import build_template, diff_chats, write_model
from tests.gguf_files import write_gguf
from tests.llama_server import run_llama_server
from tests.remote.test_server import create_sglang_handler, create_vllm_handler, run_mock_server
from tokconform import check, load
from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Input

DATE_HEADER = "{{ bos_token }}Today: {{ date_string | default('26 Jul 2024') }}. "
CLOCK_HEADER = "{{ bos_token }}Today: {{ strftime_now('%Y-%m-%d') }}. "
NULL_FIELDS_CAUSE = "raises-HttpStatusError:null-fields"


def serve_model(directory, pre_tokenizer="llama-bpe"):
    template = (directory / "chat_template.jinja").read_text()
    return run_llama_server(
        write_gguf(directory / "tokenizer.json", directory.with_suffix(".gguf"), pre_tokenizer, True, template)
    )


@pytest.mark.needs("llama-server")
def test_each_difference_of_llama_server_has_its_cause(tmp_path):
    directory = write_model(tmp_path / "model", build_template(DATE_HEADER, "m.content | trim"))
    with serve_model(directory) as url:
        causes = diff_chats(directory, url)
    assert causes == {
        "date": "failed",
        "trim": "warned",
        "number:float": "warned",
        "number:large-integer": "warned",
        "repaired:arguments-as-string": "warned",
        "repaired:parts": "warned",
        "repaired:null-content": "warned",
        NULL_FIELDS_CAUSE: "warned",
    }


@pytest.mark.needs("llama-server")
def test_clock_of_llama_server_is_no_difference(tmp_path):
    template = CLOCK_HEADER + "{% for m in messages %}[{{ m.role }}] {{ m.content }};{% endfor %}"
    with serve_model(directory := write_model(tmp_path / "model", template)) as url:
        assert "failed" not in diff_chats(directory, url).values()
        report = check(url, only="chat-*", effort="quick")
    assert {result.status for result in report.results} == {"passed", "skipped"}


@pytest.mark.needs("llama-server")
def test_added_bos_token_and_other_ids_of_llama_server_fail(tmp_path):
    template = "{% for m in messages %}[{{ m.role }}] {{ m.content }} 12345;\n\n{% endfor %}"
    with serve_model(directory := write_model(tmp_path / "model", template)) as url:
        assert diff_chats(directory, url)["bos-token"] == "failed"
    with serve_model(directory := write_model(tmp_path / "other", "{{ bos_token }}" + template), "gpt-2") as url:
        assert diff_chats(directory, url)["encoding"] == "failed"


def add_chat_route(handle_request, directory, tool_defaults):
    """Mock /tokenize with `messages`, as in vLLM at commit be2de71 and SGLang at commit 4eb606b.

    Both parse the arguments of a call, join text parts and add a generation prompt. SGLang also dumps the default
    fields of each tool.
    """
    tokenizer = AutoTokenizer.from_pretrained(directory)

    def handle_chat_request(path, request):
        if "messages" not in request:
            return handle_request(path, request)
        assert path == "/tokenize" and request.keys() <= {"messages", "tools", "chat_template_kwargs"}
        for message in request["messages"]:
            if not isinstance(content := message.get("content"), str):
                message["content"] = "\n".join(part["text"] for part in content or ())
            for call in message.get("tool_calls") or ():
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        tools = [{**tool, "function": tool["function"] | tool_defaults} for tool in request.get("tools", ())]
        options = {"tools": tools or None, "add_generation_prompt": True, **request["chat_template_kwargs"]}
        ids = tokenizer.apply_chat_template(request["messages"], return_dict=False, **options)
        return 200, {"tokens": ids, "count": len(ids), "max_model_len": 10**6}

    return handle_chat_request


@pytest.mark.parametrize(
    ("create_handler", "tool_defaults", "expected_failures"),
    [
        (lambda tokenizer: create_vllm_handler(tokenizer, 10**6), {}, []),
        (create_sglang_handler, {"strict": False}, ["rendered:tools"]),
    ],
)
def test_server_that_returns_only_ids_is_compared(tmp_path, create_handler, tool_defaults, expected_failures):
    directory = write_model(tmp_path / "model", build_template(CLOCK_HEADER))
    handle_request = add_chat_route(create_handler(load(directory / "tokenizer.json")), directory, tool_defaults)
    with run_mock_server(handle_request) as (address, _):
        causes = diff_chats(directory, f"http://{address}")
    assert [cause for cause, severity in causes.items() if severity == "failed"] == expected_failures
    assert {"repaired:arguments-as-string", "repaired:parts", "repaired:null-content"} <= causes.keys()


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ({"role": "assistant", "content": "a"}, "only a prompt"),
        ({"role": "user", "content": [{"type": "image_url", "image_url": {"url": "sky.png"}}]}, "only text parts"),
    ],
)
def test_final_reply_and_media_are_not_sent(fixtures, message, reason):
    with run_mock_server(create_vllm_handler(load(fixtures / "pipelines/llama-3.json"))) as (address, requests):
        server = load(f"http://{address}")
        requests.clear()
        with pytest.raises(Unsupported, match=reason):
            server.run(Input(messages=[message], options={"add_generation_prompt": True}))
    assert not requests


def test_program_receives_only_the_chat_options_that_it_declares(tmp_path):
    (path := tmp_path / "program.py").write_text(
        "import json, sys\n"
        "for request in map(json.loads, sys.stdin):\n"
        "    answer = {'protocol': 1, 'ops': ['chat'], 'rendered': str(request.get('options')), 'ids': []}\n"
        "    print(json.dumps({'seq': request['seq'], **answer}), flush=True)\n"
    )
    program = load(f"cmd:{shlex.join([sys.executable, str(path)])}")
    prompt = Input(messages=[], options={"add_generation_prompt": True})
    assert program.run(prompt)["rendered"] == str(prompt.options)
    with pytest.raises(Unsupported, match="no option 'tools'"):
        program.run(prompt.with_options(tools=[]))


@pytest.mark.needs("node")
def test_each_difference_of_the_node_engine_has_its_cause(tmp_path):
    template = build_template(content="m.content | trim if m.content is string else m.content | tojson")
    directory = write_model(tmp_path / "model", template)
    paths = [directory / name for name in ("tokenizer.json", "chat_template.jinja", "tokenizer_config.json")]
    program = shlex.join(map(str, ["node", Path(__file__).parents[2] / "examples/port/port.mjs", *paths]))
    causes = diff_chats(directory, f"cmd:{program}")
    assert set(causes.values()) == {"warned"}
    assert {"trim", "number:float", "number:large-integer"} <= causes.keys()
