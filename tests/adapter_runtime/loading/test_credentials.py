"""A credential in a spec or a loader argument is neither stored nor printed."""

import pytest

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.record.files import create_suite_header
from tokconform.runner.settings import Settings
from tokconform.source import Source

SECRET = "private0" * 4


@pytest.mark.parametrize(
    "args",
    [
        {"HUGGINGFACE_TOKEN": "private"},
        {"github_token": "private"},
        {"vendor_token": SECRET},
        {"clientSecret": "private"},
        {"key": "sk-privateprivate"},
        {"config": {"api_key": "private"}},
        {"storage_options": [{"s3": {"secret": "private"}}]},
        {"url": "https://example.invalid/t?a=1&token=private"},
    ],
)
def test_argument_with_credential_is_not_public(args):
    assert Source("org/model", args).public_args == {}


def test_tokens_and_templates_are_public():
    args = {
        "image_token": "<|reserved_special_token_250|>",
        "key": "text",
        "special_tokens": {"secret": 1, "token": 2},
        "chat_template": "{% set token='a' %}",
    }
    assert Source("org/model", args).public_args == args


@pytest.mark.parametrize(
    "spec",
    [
        "cmd:env HF_TOKEN=private port",
        "py:w.py:T --token private",
        "cmd:port --api-key='private words'",
        "cmd:port --env=GITHUB_TOKEN=private",
        "cmd:port 'https://example.invalid/?token=private&a=1'",
        "cmd:port -H 'Authorization: Bearer private'",
        """cmd:port --config '{"api_key": "private"}'""",
        f"cmd:port hf_{SECRET}",
    ],
)
def test_credential_in_command_is_masked_and_not_recorded(spec, tmp_path):
    for source in (Source(spec), Source(spec, base=tmp_path)):
        assert "private" not in source.name + source.standalone_spec and "***" in source.name
    assert Source(spec).identity != Source(spec.replace("private", "another")).identity
    with pytest.raises(TokconformError, match="contains a credential"):
        create_suite_header(tmp_path / "a.tok.yaml", Settings(tokenizer=spec))


@pytest.mark.parametrize("spec", ["cmd:port --eos-token '</s>' --key text", "cmd:sh -c 'port --token $HF_TOKEN'"])
def test_command_without_credential_is_unchanged(spec):
    assert Source(spec).name == spec
