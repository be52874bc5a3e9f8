"""Servers on loopback: the real llama-server, and mocks with the APIs of vLLM and SGLang."""

import json
import re
import ssl
import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.gguf_files import write_gguf
from tests.llama_server import run_llama_server
from tokconform import check, load
from tokconform.adapter_runtime.errors import LoadError, NotEvaluated, Unsupported
from tokconform.adapter_runtime.protocol.wire import ProtocolError
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.remote import http_endpoint

API_KEY = "sk-very-secret"
TEXTS = ["", "The cat's  1234 é😀\x00\r\n", "a <|begin_of_text|> b ."]


@pytest.fixture(autouse=True)
def environment_without_api_key(monkeypatch):
    monkeypatch.delenv(http_endpoint.API_KEY_VARIABLE, raising=False)


# llama-server


@pytest.mark.needs("llama-server")
def test_llama_server_matches_original(fixtures, tmp_path):
    original = load(path := fixtures / "pipelines/llama-3.json")
    with run_llama_server(write_gguf(path, tmp_path / "model.gguf", "llama-bpe", add_bos=True)) as url:
        server = load(f"{url}/v1/")
        for options in ({}, {"add_special_tokens": False}, {"split_special_tokens": True}):
            assert server.encode_plain_batch(TEXTS, **options) == original.encode_plain_batch(TEXTS, **options)
        assert (
            TokenizerUnderTest(server).decode_batch_without_cleanup(
                TokenizerUnderTest(server).encode_content_batch(TEXTS)
            )
            == TEXTS
        )
        assert re.match(r"b\d", server.versions["llama-server"])


@pytest.mark.needs("llama-server")
def test_conforming_llama_server_passes_and_key_is_redacted(cli, fixtures, tmp_path):
    path = write_gguf(fixtures / "sentencepiece/bpe.model", tmp_path / "model.gguf")
    with run_llama_server(path, "--api-key", API_KEY) as url:
        with pytest.raises(LoadError, match="401: put a key in TOKCONFORM_API_KEY"):
            load(url)
        run = cli("check", url, "--effort", "quick", env={"TOKCONFORM_API_KEY": f"{API_KEY}\n"})
    assert (run.status, run.results["round-trip"]["status"]) == (0, "passed"), run.stdout
    assert API_KEY not in repr(run)


@pytest.mark.needs("llama-server")
@pytest.mark.parametrize(("pre_tokenizer", "expected_status"), [("smollm", 0), ("llama-bpe", 1)])
def test_wrong_pre_tokenizer_is_detected(cli, fixtures, tmp_path, pre_tokenizer, expected_status):
    original = fixtures / "pipelines/smollm-2.json"
    with run_llama_server(write_gguf(original, tmp_path / "model.gguf", pre_tokenizer)) as url:
        run = cli("diff", original, url, "--effort", "quick")
    assert run.status == expected_status, run.stdout


# vLLM, SGLang, and behaviour common to all servers


def create_vllm_handler(tokenizer, max_length=200):
    """Mock the fields and defaults of vllm/entrypoints/serve/tokenize/protocol.py, at commit 343baca."""

    def handle_request(path, request):
        if path == "/version":
            return 200, {"version": "0.16.0"}
        if ("prompt" if path == "/tokenize" else "tokens") not in request:
            return 400, {"error": {"message": "Field required", "code": 400}}
        if path == "/detokenize":
            ids, result = (
                request["tokens"],
                {"prompt": TokenizerUnderTest(tokenizer).decode_without_cleanup(request["tokens"])},
            )
        else:
            ids = tokenizer.ids_of(request["prompt"], add_special_tokens=request.get("add_special_tokens", True))
            result = {"count": len(ids), "max_model_len": max_length, "tokens": ids, "token_strs": None}
        if len(ids) > max_length:
            return 400, {"error": {"message": f"This model's maximum context length is {max_length} tokens."}}
        return 200, result

    return handle_request


def create_sglang_handler(tokenizer):
    """Mock the fields and defaults of python/sglang/srt/entrypoints/openai/protocol.py, at commit cce0a12."""

    def handle_request(path, request):
        if path == "/detokenize":
            skip_special_tokens = request.get("skip_special_tokens", True)
            return 200, {
                "text": TokenizerUnderTest(tokenizer).decode_without_cleanup(
                    request["tokens"], skip_special_tokens=skip_special_tokens
                )
            }
        if path == "/tokenize":
            return create_vllm_handler(tokenizer, max_length=10**9)(path, request)
        return (200, {"version": "1.0.1"}) if path == "/server_info" else (404, {"detail": "Not Found"})

    return handle_request


@contextmanager
def run_mock_server(handle_request, ssl_context=None, keep_alive=True, **headers):
    """Yield the server's address, and a list of the path and Authorization header of each request.

    `handle_request` returns a status and a body, or None to close the connection without a response.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            requests.append((self.path, self.headers["Authorization"]))
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            if not (response := handle_request(self.path, request)):
                self.close_connection = True
                return
            body = response[1] if isinstance(response[1], bytes) else json.dumps(response[1]).encode()
            self.send_response(response[0])
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
            self.close_connection |= not keep_alive

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if ssl_context:
            server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


@pytest.fixture
def original(fixtures):
    return load(fixtures / "pipelines/llama-3.json")


def test_vllm_is_detected(original):
    with run_mock_server(create_vllm_handler(original)) as (address, _):
        server = load(f"http://{address}")
        assert server.versions == {"vllm": "0.16.0"}
        assert server.encode_plain_batch(TEXTS) == original.encode_plain_batch(TEXTS)
        assert (
            TokenizerUnderTest(server).decode_batch_without_cleanup(
                TokenizerUnderTest(server).encode_content_batch(TEXTS)
            )
            == TEXTS
        )
        with pytest.raises(Unsupported, match="no option 'split_special_tokens'"):
            server.ids_of("a", split_special_tokens=True)
        with pytest.raises(Unsupported, match="length limit"):
            server.ids_of("😀" * 200)


def test_conforming_vllm_passes(cli, original):
    with run_mock_server(create_vllm_handler(original)) as (address, _):
        run = cli("check", f"http://{address}", "--effort", "quick", "--only", "round-trip", "--only", "never-crashes")
    assert (run.status, run.results["round-trip"]["status"]) == (0, "passed"), run.stdout


def test_sglang_is_detected_and_keeps_special_tokens(original):
    with run_mock_server(create_sglang_handler(original)) as (address, _):
        server = load(f"http://{address}")
        assert server.versions == {"sglang": "1.0.1"}
        rows = original.encode_plain_batch(TEXTS)
        assert server.encode_plain_batch(TEXTS) == rows
        for options in ({}, {"skip_special_tokens": True}):
            assert TokenizerUnderTest(server).decode_batch_without_cleanup(rows, **options) == TokenizerUnderTest(
                original
            ).decode_batch_without_cleanup(rows, **options)
        assert check(server, only=["round-trip"], effort="quick")["round-trip"].status == "passed"


def test_server_without_detokenize_cannot_decode(original):
    def handle_request(path, request):
        return (404, {}) if path == "/detokenize" else create_vllm_handler(original)(path, request)

    with run_mock_server(handle_request) as (address, _):
        assert check(f"http://{address}", only=["round-trip"], effort="quick")["round-trip"].status == "skipped"


def test_legacy_vllm_receives_model_argument(original):
    def handle_legacy_request(path, request):
        return (
            create_vllm_handler(original)(path, request)
            if request.get("model") == "m"
            else (400, {"message": "model: required"})
        )

    with run_mock_server(handle_legacy_request) as (address, _):
        with pytest.raises(LoadError, match="--arg model=NAME"):
            load(f"http://{address}")
        assert load(f"http://{address}", model="m").ids_of("a") == original.ids_of("a")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((200, {"tokens": []}), "none of llama-server, vLLM and SGLang: /tokenize returns no tokens"),
        ((404, b"Not Found"), "none of llama-server, vLLM and SGLang: /tokenize returned status 404"),
        ((200, b"<html>Sign in</html>"), "did not return a JSON object: <html>Sign in"),
        ((200, {"tokens": ["a"]}), "returned no valid 'tokens'"),
        ((200, {"echo": API_KEY}), r"'echo': '\*\*\*'"),
        ((500, {"error": f"bad header: Bearer {API_KEY}"}), r"status 500: .*Bearer \*\*\*"),
        ((401, {}), "rejects the credentials"),
        (None, "the server did not respond to /tokenize"),
    ],
)
def test_unknown_server_is_reported_and_key_is_redacted(monkeypatch, response, message):
    monkeypatch.setenv("TOKCONFORM_API_KEY", API_KEY)
    with run_mock_server(lambda *_: response) as (address, requests), pytest.raises(LoadError, match=message) as raised:
        load(f"http://{address}")
    assert requests[0] == ("/tokenize", f"Bearer {API_KEY}")
    assert API_KEY not in str(raised.value)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_redirect_is_not_followed(monkeypatch, original, status):
    monkeypatch.setenv("TOKCONFORM_API_KEY", API_KEY)
    with (
        run_mock_server(create_vllm_handler(original)) as (redirect_address, requests),
        run_mock_server(lambda *_: (status, {}), Location=f"http://{redirect_address}/tokenize") as (address, _),
        pytest.raises(LoadError, match="a redirect is not followed"),
    ):
        load(f"http://{address}")
    assert not requests


def test_url_credentials_are_sent_and_redacted(cli, tmp_path, original):
    def handle_faulty_request(path, request):
        if "\n" in request.get("prompt", ""):
            return 500, {"error": "me:very/secret?token=also-secret"}
        return create_vllm_handler(original)(path.removeprefix("/llm").partition("?")[0], request)

    with run_mock_server(handle_faulty_request) as (address, requests):
        url = f"http://me:very%2Fsecret@{address}/llm?token=also-secret"
        reports = ("--html", "r.html", "--markdown", "r.md", "--junit", "r.xml")
        run = cli("check", url, "--effort", "quick", "--only", "never-crashes", *reports)
    assert run.status == 1
    assert requests[0] == ("/llm/tokenize?token=also-secret", f"Basic {b64encode(b'me:very/secret').decode()}")
    assert run.results["never-crashes"]["tokenizer"] == f"http://***@{address}/llm?***"
    assert "secret" not in repr(run) + "".join(path.read_text() for path in tmp_path.glob("r.*"))


@pytest.mark.parametrize(
    ("url", "key", "message"),
    [
        ("http://me:1/secret@{}", "", "with its % escape"),
        ("http://me:secret@", "", "write it as http://host:port"),
        ("http://me:secret@{}x", "", "write it as http://host:port"),
        ("http:me:secret@{}", "", "write it as http://host:port"),
        ("http://{}/a b?secret", "", "write it as http://host:port"),
        ("http://{}", "very\nsecret", "contains a character that is invalid in a header"),
    ],
)
def test_invalid_url_or_key_is_rejected_before_any_request(monkeypatch, url, key, message):
    monkeypatch.setenv("TOKCONFORM_API_KEY", key)
    with run_mock_server(lambda *_: None) as (address, requests), pytest.raises(LoadError, match=message) as raised:
        load(url.format(address))
    assert not requests
    assert "secret" not in str(raised.value)


def test_busy_server_or_dropped_connection_is_retried(original):
    pending_failures = []
    with run_mock_server(
        lambda *arguments: pending_failures.pop() if pending_failures else create_vllm_handler(original)(*arguments)
    ) as (address, _):
        server = load(f"http://{address}")
        pending_failures += [None, (429, {})]
        assert server.ids_of("a") == original.ids_of("a")
    assert not pending_failures


@pytest.mark.parametrize("response", [None, (503, {}), (429, {})])
def test_unresponsive_server_is_not_evaluated_and_input_is_reported(monkeypatch, original, response):
    monkeypatch.setattr(http_endpoint, "_RETRY_DELAY_SECONDS", (0,))
    request_counts_at_outage = []
    with run_mock_server(
        lambda *arguments: response if request_counts_at_outage else create_vllm_handler(original)(*arguments)
    ) as (address, requests):
        server = load(f"http://{address}")
        request_counts_at_outage.append(len(requests))
        for text in ("fatal", *"abcdefgh"):
            with pytest.raises(NotEvaluated, match=r"did not respond to /tokenize.*'fatal'"):
                server.ids_of(text)
    assert len(requests) - request_counts_at_outage[0] == 4


@pytest.mark.parametrize("command", ["check", "diff"])
def test_outage_during_run_is_not_a_failure(cli, fixtures, original, command):
    reference = [fixtures / "pipelines/llama-3.json"] if command == "diff" else []
    with run_mock_server(
        lambda *arguments: None if len(requests) > 100 else create_vllm_handler(original)(*arguments)
    ) as (address, requests):
        run = cli(command, *reference, f"http://{address}", "--effort=quick", "--jobs=1")
    assert (run.status, "has not responded since" in run.stdout) == (2, True), run.stdout


def test_input_without_response_from_running_server_is_a_failure(original):
    def handle_request(path, request):
        return None if request.get("prompt") == "fatal" else create_vllm_handler(original)(path, request)

    with run_mock_server(handle_request) as (address, _):
        server = load(f"http://{address}")
        with pytest.raises(ProtocolError, match=r"did not respond to /tokenize.*'fatal'"):
            server.ids_of("fatal")
        assert server.ids_of("a") == original.ids_of("a")


def test_https_verifies_certificate_and_reconnects(monkeypatch, tmp_path, original):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ssl_context.load_cert_chain(certificate, key)
    with run_mock_server(create_vllm_handler(original), ssl_context, keep_alive=False) as (address, requests):
        with pytest.raises(LoadError, match="certificate verify failed"):
            load(f"https://{address}")
        assert not requests
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert load(f"https://{address}").ids_of("a") == original.ids_of("a")
