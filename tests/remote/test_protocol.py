"""Both ends of the line protocol: faulty programs, `serve`, and the Node harness."""

import gc
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokconform import Input, load
from tokconform.adapter_runtime.errors import LoadError, Unsupported
from tokconform.adapter_runtime.outputs import convert_to_plain_data
from tokconform.adapter_runtime.protocol import wire
from tokconform.adapter_runtime.protocol.server import serve_requests
from tokconform.adapter_runtime.protocol.wire import ProtocolError
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.remote import connection
from tokconform.remote.protocol_adapter import ProtocolAdapter
from tokconform.source import Source

PROGRAM = Path(__file__).with_name("line_program.py")
NODE_HARNESS = Path(__file__).parents[2] / "examples/port/port.mjs"
SERVE_COMMAND = (sys.executable, "-m", "tokconform", "serve")
TEXTS = ["", "The  cat's é 😀\u2028\x85\r\n\x00", "[SEP] <|endoftext|> <s>"]


def format_spec(*words):
    return f"cmd:{shlex.join(map(str, words))}"


def start_port(*arguments, **options):
    return ProtocolAdapter([sys.executable, PROGRAM, *arguments], **options)


def count_running_processes(pid_file):
    """Count the running processes of `pid_file`, after waiting up to a second for signals to arrive."""
    for _ in range(50):
        states = subprocess.run(
            ["ps", "-o", "stat=", "-p", ",".join(read_pids(pid_file))], capture_output=True, text=True
        )
        if not (running := [state for state in states.stdout.split() if not state.startswith("Z")]):
            break
        time.sleep(0.02)
    return len(running)


def read_pids(pid_file):
    return pid_file.read_text().split()


# A minimal port, and its faults


@pytest.mark.parametrize("mode", ["conforming", "windows"])
def test_port_needs_only_handshake_and_encode(mode):
    tokenizer = start_port(mode)
    assert tokenizer.encode_plain_batch(TEXTS) == [list(map(ord, text)) for text in TEXTS]
    assert (tokenizer.pipeline, tokenizer.special_ids, tokenizer.added_tokens) == (None, {}, {})


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda tokenizer: tokenizer.run_decode([1]), "cannot decode"),
        (lambda tokenizer: tokenizer.vocabulary, "vocabulary cannot be read"),
        (lambda tokenizer: tokenizer.run(Input("a", "b")), "takes no pairs"),
        (lambda tokenizer: tokenizer.run(Input(words=["a"])), "takes no split words"),
        (lambda tokenizer: tokenizer.run(Input(messages=[])), "no chat template"),
        (lambda tokenizer: tokenizer.ids_of("a", add_special_tokens=False), "no option 'add_special_tokens'"),
        (lambda tokenizer: tokenizer.ids_of("\ud800"), "lone surrogate"),
    ],
)
def test_undeclared_operation_is_not_sent(call, reason):
    with pytest.raises(Unsupported, match=reason):
        call(start_port("conforming"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("exit", "exited with status 3"),
        ("abort", "killed by SIGABRT"),
        ("hang", "no response within 2 s"),
        ("noise", "'loading the snow tables' is not a JSON object"),
        ("latin-1", "is not UTF-8"),
        ("seq", "does not repeat the 'seq'"),
        ("rows", "has 0 rows, for a batch of 1"),
        ("floats", r"'ids' should be \[\[integer"),
        ("no-ids", "there is no 'ids'"),
    ],
)
def test_fault_is_reported_with_stderr_and_next_call_succeeds(fault, message):
    tokenizer = start_port(fault, timeout=2 if fault == "hang" else 20)
    with pytest.raises(ProtocolError, match=f"{message}.*Its stderr: invalid character"):
        tokenizer.ids_of("☃")
    assert tokenizer.ids_of("a") == [97]


def test_error_keeps_type_and_unsupported_keeps_reason():
    with pytest.raises(ValueError, match="encoder crashed") as raised:
        start_port("raises").ids_of("☃")
    assert raised.type.__name__ == "SnowError"
    with pytest.raises(Unsupported, match="unsupported character"):
        start_port("unsupported").ids_of("☃")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Source(format_spec(sys.executable, PROGRAM, "newer-protocol")), "uses protocol 2 instead of 1"),
        (Source(format_spec(sys.executable, PROGRAM, "handshake-error")), "handshake failed: no such normalizer"),
        (Source(format_spec(sys.executable, PROGRAM, "invalid-unit")), "'offset_unit' is 'words'"),
        (Source(format_spec(sys.executable, PROGRAM, "invalid-options")), r"'options' should be \[string"),
        (Source(format_spec(sys.executable, PROGRAM, "silent"), {"timeout": 0.3}), "no response within 0.3 s.*flush"),
        (Source(format_spec(sys.executable, "-c", "import absent")), "exited with status 1.*No module named 'absent'"),
        (Source(format_spec(*SERVE_COMMAND, "absent.json")), "exited with status 2.*there is no such file"),
        (Source("cmd:no-such-program"), "'no-such-program' cannot be started"),
        (Source("cmd:"), "write it as cmd:PROGRAM"),
        (Source("cmd:node 'open", base=Path("..")), "No closing quotation"),
        (Source("cmd:node", {"timeout": "long"}), "timeout must be a positive number of seconds"),
        (Source("cmd:node", {"legacy": True}), "unknown loader arguments: legacy"),
    ],
)
def test_startup_error_names_cause(source, message):
    with pytest.raises(LoadError, match=message):
        source.load()


@pytest.mark.parametrize(("unit", "widths"), [("utf-8", (1, 2, 4)), ("utf-16", (1, 1, 2))])
def test_offsets_are_converted_to_code_points(unit, widths):
    expected = [(index, index + 1) for index, width in enumerate(widths) for _ in range(width)]
    assert start_port(unit).run(Input("aé😀"), "offsets")["offsets"] == expected


def test_abort_is_attributed_to_input_and_run_continues(cli, tmp_path):
    only = ("--only", "never-crashes", "--only", "ids-in-range", "--only", "batch-equals-single")
    run = cli("check", format_spec(sys.executable, PROGRAM, "abort", tmp_path / "pids"), *only)
    (finding,) = run.results["never-crashes"]["findings"]
    assert (run.status, finding["input"]) == (1, {"text": "☃"})
    assert "SIGABRT. Its stderr: invalid character" in finding["message"]
    assert run.results["ids-in-range"]["checked"] > 1000
    assert 1 < len(read_pids(tmp_path / "pids")) < 40
    assert not count_running_processes(tmp_path / "pids")


def test_restarts_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "MAX_RESTARTS", 5)
    tokenizer = start_port("astral", tmp_path / "pids")
    for code in range(5):
        with pytest.raises(ProtocolError, match="out of range"):
            tokenizer.ids_of(chr(0x10000 + code))
    with pytest.raises(Unsupported, match=r"not restarted after 5 failures.*out of range"):
        tokenizer.ids_of("a")
    assert len(read_pids(tmp_path / "pids")) == 5


def test_no_process_outlives_its_adapter(tmp_path):
    tokenizer = start_port("parent", tmp_path / "pids")
    assert count_running_processes(tmp_path / "pids") == 2
    del tokenizer
    gc.collect()
    assert not count_running_processes(tmp_path / "pids")


def test_no_process_outlives_the_interpreter(tmp_path):
    target = format_spec(sys.executable, PROGRAM, "parent", tmp_path / "pids")
    subprocess.run([sys.executable, "-c", f"import tokconform; tokenizer = tokconform.load({target!r})"], check=True)
    assert not count_running_processes(tmp_path / "pids")


def test_only_most_recent_programs_keep_running(tmp_path):
    tokenizers = [start_port("conforming", tmp_path / "pids") for _ in range(11)]
    assert count_running_processes(tmp_path / "pids") == 8
    assert tokenizers[0].ids_of("a") == [97]


def test_command_runs_in_suite_directory(cli, tmp_path):
    (directory := tmp_path / "my suites").mkdir()
    shutil.copy(PROGRAM, directory / "port.py")
    suite = {
        "tokenizer": format_spec(sys.executable, "port.py", "conforming"),
        "properties": "none",
        "cases": [{"name": "a", "text": "a", "expect": {"ids": [97]}}],
    }
    (directory / "port.tok.yaml").write_text(json.dumps(suite))
    result = cli("check", "my suites").results["a"]
    assert result["status"] == "passed"
    assert result["tokenizer"] == format_spec(sys.executable, "my suites/port.py", "conforming")


def test_program_on_path_is_not_resolved_to_suite_subdirectory(tmp_path):
    (tmp_path / "node").mkdir()
    assert Source("cmd:node node", base=tmp_path).name == format_spec("node", tmp_path / "node")


# Message parsing

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.sampled_from(["id", "content", "a"]), children)
    ),
    max_leaves=6,
)
RESPONSE_FIELDS = (
    "ids texts offsets error types unsupported vocabulary size added_tokens special_ids document rendered text"
)
RESPONSE_FIELDS += " packed_ids lengths"
REQUEST_FIELDS = "texts pairs words ids options outputs single plain packed messages stage text protocol seq"


class MockProgram:
    """A mock program that responds with `line` to every request after the handshake."""

    has_timed_out = was_killed = False
    line = b""

    def __init__(self, *_):
        pass

    def exchange_lines(self, request, timeout):
        request = json.loads(request)
        if request["op"] == "hello":
            ops = ["decode", "vocabulary", "describe", "chat", "normalize", "pipeline"]
            return wire.encode_line({"seq": 0, "protocol": 1, "ops": ops, "offset_unit": "utf-8"})
        return self.line.replace(b'"SEQ"', b"%d" % request["seq"])

    def read_stderr_tail(self):
        return ""

    def close(self):
        pass


@given(
    st.binary()
    | st.sampled_from(
        [b"[" * 100_000, b'{"seq":' + b"9" * 9999 + b"}", b'{"seq":"SEQ","ids":' + b"[" * 900 + b"]" * 900 + b"}"]
    )
    | st.dictionaries(st.sampled_from(RESPONSE_FIELDS.split()), JSON_VALUES, max_size=3).map(
        lambda fields: wire.encode_line({"seq": "SEQ", "ids": [[1]], **fields})
    )
)
def test_any_response_returns_value_or_raises_protocol_error(line):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tokconform.remote.protocol_adapter.Program", MockProgram)
        patch.setattr(MockProgram, "line", line)
        tokenizer = ProtocolAdapter(["scripted"])
        for call in (
            lambda: tokenizer.run(Input("é"), "offsets"),
            lambda: tokenizer.encode_plain_batch(["a"]),
            lambda: TokenizerUnderTest(tokenizer).decode_without_cleanup([1]),
            lambda: tokenizer.run(Input(messages=[])),
            lambda: tokenizer.normalize("a"),
            tokenizer.size,
            *(lambda name=name: getattr(tokenizer, name) for name in ("added_tokens", "special_ids", "pipeline")),
        ):
            with suppress(ProtocolError, Unsupported, connection.RemoteError):
                call()
        assert tokenizer.versions == {}


@given(
    st.binary().filter(bytes.strip)
    | st.fixed_dictionaries(
        {"op": st.sampled_from(["hello", "encode", "decode", "chat", "stage", "normalize", "other"])},
        optional=dict.fromkeys(REQUEST_FIELDS.split(), JSON_VALUES),
    ).map(wire.encode_line)
)
def test_serve_responds_to_any_line_and_continues(fixtures, line):
    responses = io.BytesIO()
    requests = line.replace(b"\n", b" ") + b'\n{"seq": 7, "op": "decode", "ids": [[]]}\n'
    serve_requests(load(fixtures / "models/bpe.json"), io.BytesIO(requests), responses)
    first, second = map(json.loads, responses.getvalue().splitlines())
    assert "seq" in first
    assert second == {"seq": 7, "texts": [""]}


def test_line_length_is_limited(monkeypatch):
    monkeypatch.setattr(wire, "MAX_LINE_BYTES", 100)
    tokenizer = start_port("conforming")
    with pytest.raises(ProtocolError, match="longer than 100 bytes"):
        tokenizer.ids_of("a" * 40)
    assert tokenizer.ids_of("b") == [98]


# serve


def collect_outputs(tokenizer):
    """Yield the result of every call that a comparison makes on `tokenizer`, or the reason it is unsupported."""
    outputs = ("tokens", "offsets", "word_ids", "type_ids", "attention_mask", "special_tokens_mask")
    inputs = [
        *(Input(TEXTS[1]), Input(batch=TEXTS), Input("a", "the cat"), Input(batch=TEXTS, pairs=TEXTS)),
        *(Input(words=["the", "cats"]), Input(TEXTS[1], options={"truncation": True, "max_length": 4})),
        Input(messages=[{"role": "user", "content": "Hi é"}], options={"add_generation_prompt": True}),
    ]
    names = ("vocabulary", "special_ids", "special_tokens", "added_tokens", "versions", "compiled", "byte_level")
    calls = [
        *(lambda name=name: getattr(tokenizer, name) for name in names),
        *(lambda input=input: tokenizer.run(input, *outputs) for input in inputs),
        lambda: [tokenizer.size(), tokenizer.normalize(TEXTS[1]), tokenizer.pipeline and tokenizer.pipeline.document],
        lambda: [
            TokenizerUnderTest(tokenizer).encode_content_batch(TEXTS),
            tokenizer.encode_plain_batch(TEXTS),
            tokenizer.ids_of(TEXTS[1]),
        ],
        lambda: TokenizerUnderTest(tokenizer).decode_batch_without_cleanup(tokenizer.encode_plain_batch(TEXTS)),
        lambda: TokenizerUnderTest(tokenizer).decode_without_cleanup(
            tokenizer.ids_of(TEXTS[2]), skip_special_tokens=True
        ),
    ]
    for call in calls:
        try:
            yield convert_to_plain_data(call())
        except Unsupported as reason:
            yield str(reason)


@pytest.mark.parametrize(
    "name", ["byte-bpe", "pipelines/xlm-roberta.json", "padding/fixed.json", "sentencepiece/bpe.model"]
)
def test_serve_matches_direct_adapter(fixtures, name):
    assert list(collect_outputs(load(format_spec(*SERVE_COMMAND, fixtures / name)))) == list(
        collect_outputs(load(fixtures / name))
    )


def test_single_and_batch_decoding_reach_different_methods():
    spec = f"py:{Path(__file__).with_name('runtime_samples.py')}:UppercaseBatchTokenizer"
    adapter = load(format_spec(*SERVE_COMMAND, spec))
    assert (adapter.decode([97]), adapter.decode_batch([[97]])) == ("a", ["A"])


@pytest.mark.parametrize(
    ("stage", "mutate"),
    [
        ("normalizer", lambda document: document.update(normalizer={"type": "Lowercase"})),
        ("pre_tokenizer", lambda document: document["pre_tokenizer"].update(add_prefix_space=True)),
        ("model", lambda document: document["model"].update(merges=[])),
    ],
)
def test_first_differing_stage_is_identified(fixtures, tmp_path, stage, mutate):
    document = json.loads((original := fixtures / "byte-bpe/tokenizer.json").read_bytes())
    mutate(document)
    (tmp_path / "changed.json").write_text(json.dumps(document))
    served = load(format_spec(*SERVE_COMMAND, tmp_path / "changed.json"))
    assert load(original).pipeline.find_first_differing_stage(served.pipeline, "The cat and the dog") == stage


def test_serve_passes_arguments_and_isolates_standard_streams(tmp_path):
    (tmp_path / "printing.py").write_text(
        "import os, sys\n"
        "print('importing')\n"
        "class PrintingTokenizer:\n"
        "    def __init__(self, shift, **_):\n"
        "        self.shift = shift\n"
        "    def encode(self, text):\n"
        "        os.write(1, b'from C\\n'), print('from Python', flush=True), sys.stdin.read()\n"
        "        return [ord(character) + self.shift for character in text]\n"
    )
    argv = [*SERVE_COMMAND, "py:printing.py:PrintingTokenizer", "--arg", "shift=2", "--trust-remote-code"]
    assert ProtocolAdapter(argv, env=dict(os.environ), cwd=tmp_path).encode_plain_batch(["a", "b"]) == [[99], [100]]


def test_slow_load_is_not_timeout(tmp_path):
    program = "import time\nfor _ in range(6): print(flush=True); time.sleep(0.4)\n" + PROGRAM.read_text()
    assert ProtocolAdapter([sys.executable, "-c", program, "conforming"], timeout=2).ids_of("a") == [97]


def test_conforming_tokenizer_passes_over_protocol(cli, fixtures):
    run = cli("check", format_spec(*SERVE_COMMAND, fixtures / "pipelines/roberta.json"), "--effort", "quick")
    assert run.status == 0, run.stdout
    assert {run.results[id]["status"] for id in ("round-trip", "pair-framing", "padding")} == {"passed"}
    assert run.get_causes("never-crashes", "warned") == ["stride-panic"]


# The Node harness


@pytest.mark.needs("node")
def test_node_harness_runs_builtin_suites(cli):
    run = cli("check", "builtin:split-patterns", "-t", format_spec("node", NODE_HARNESS) + " {file}")
    statuses = [result["status"] for result in run.report["results"]]
    assert statuses.count("passed") > 50, run.stdout
    assert set(statuses) <= {"passed", "failed"}


@pytest.mark.needs("node")
def test_node_harness_matches_reference(fixtures):
    path = fixtures / "pipelines/roberta.json"
    reference, port = load(path), load(format_spec("node", NODE_HARNESS, path))
    assert port.encode_plain_batch(TEXTS) == (ids := reference.encode_plain_batch(TEXTS))
    assert TokenizerUnderTest(port).encode_content_batch(TEXTS) == TokenizerUnderTest(reference).encode_content_batch(
        TEXTS
    )
    assert port.run(Input("a", "the cat"))["ids"] == reference.run(Input("a", "the cat"))["ids"]
    assert TokenizerUnderTest(port).decode_batch_without_cleanup([*ids, []]) == TokenizerUnderTest(
        reference
    ).decode_batch_without_cleanup([*ids, []])
    assert (port.vocabulary, port.added_tokens) == (reference.vocabulary, reference.added_tokens)


def test_packed_ids_round_trip_and_invalid_lengths_raise():
    rows = [[0, 2**31 - 1], [], [-1]]
    assert wire.unpack_ids(wire.pack_ids(rows)) == rows
    assert wire.pack_ids([[2**31]]) == {"ids": [[2**31]]}
    for lengths in ([2], [4, -1], [10**15], [10**30]):
        with pytest.raises(ProtocolError, match="as many ids"):
            wire.unpack_ids({**wire.pack_ids(rows), "lengths": lengths})


def test_serve_omits_normalize_when_pipeline_defines_it(fixtures):
    serve_requests(
        load(fixtures / "byte-bpe"), io.BytesIO(b'{"op": "hello", "protocol": 1}\n'), responses := io.BytesIO()
    )
    assert "normalize" not in json.loads(responses.getvalue())["ops"]
