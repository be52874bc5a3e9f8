"""Properties select their inputs by capability, and never pass without an input."""

import ast
from pathlib import Path

import tokconform.properties
from tests.fault_corpus.conforming.models import build_gpt2
from tokconform import check

PROPERTIES_DIRECTORY = Path(tokconform.properties.__file__).parent


def test_no_property_reads_the_speed_or_the_library_of_an_adapter():
    """The fingerprint is exempt, because it records the name of the library."""
    reads = [
        f"{path.name}:{node.lineno}"
        for path in PROPERTIES_DIRECTORY.rglob("*.py")
        if not path.name.startswith("fingerprint")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in ("compiled", "library")
    ]
    assert reads == []


def test_template_that_rejects_every_conversation_is_not_evaluated(tmp_path):
    tokenizer = build_gpt2(tmp_path)
    tokenizer.chat_template = "{{ raise_exception('Roles must alternate') }}"
    report = check(tokenizer, only="chat-prefix", effort="quick")
    assert report.exit_status == 2
    assert "Roles must alternate" in report["chat-prefix"].reason
