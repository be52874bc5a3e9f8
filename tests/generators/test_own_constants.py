"""The strings and sizes that are taken from a tokenizer, and those that must never be."""

import importlib.util
import re
import sys

import pytest

from tests.byte_tokenizer import ByteTokenizer
from tests.fault_corpus.conforming.models import build_gpt2
from tokconform import load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.pair import Pair
from tokconform.comparison.workload import PairWorkload
from tokconform.generators.effort import EFFORTS
from tokconform.generators.workload import Workload

TOKENIZER_SOURCE = """
import os, re
from other_module import IMPORTED, get_imported

MARKER = "<marker>"
UNUSED = "<unused>"
TABLE = str.maketrans({"ſ": "s"})
API_KEY = "PRIVATEone"
SETTING = os.environ["SETTING"]
REDACTION = re.compile(re.escape(SETTING))
CONFIG = {"password": "PRIVATEtwo", "separator": "<separator>"}
LOCATION = "/home/PRIVATEthree/vocab.json"
SIGNING_KEY = "PRIVATE-ten"
SERVICE_TOKEN = "PRIVATE-horse-battery"
CLIENT_ID = "PRIVATE0-e89b-12d3-a456"
CONTACT = "PRIVATE@example.org"
REGION = os.environ.get("REGION", "PRIVATEdefault")

def make_cleaner(prefix):
    return lambda text: text.removeprefix(prefix)

class Base:
    def decode(self, ids):
        return bytes(ids).decode().removesuffix("<base>")

class Tokenizer(Base):
    '''PRIVATEdocstring'''

    def __init__(self, secret="PRIVATEfour"):
        self.clean = make_cleaner("<closure>")
        self.pattern = re.compile(r"<(?:ab|cd)\\d>")
        self.label = SETTING
        self.headers = dict(token="PRIVATEfive")
        self.history = {}
        self.limit = 3 * 259

    def encode(self, text):
        if text is None:
            raise ValueError("PRIVATEmessage")
        self.history[text] = API_KEY, REDACTION, CONFIG, LOCATION, IMPORTED, get_imported(), self.label, self.limit
        if self.history.get(text) in (SIGNING_KEY, SERVICE_TOKEN, CLIENT_ID, CONTACT, REGION):
            self.is_admin = self.password == "PRIVATEoperand"
        text = self.pattern.sub(MARKER, self.clean(text)).translate(TABLE)
        return list(text.encode().replace(b"<bytes>", b"hf_PRIVATEsixPRIVATEsixPRIVATE"))
"""
OTHER_SOURCE = "IMPORTED = 'PRIVATEseven'\ndef get_imported(): return 'PRIVATEeight'"


def create_workload(tokenizer):
    return Workload(TokenizerUnderTest(load(tokenizer)), EFFORTS["standard"], 0)


@pytest.fixture
def tokenizer(tmp_path, monkeypatch):
    monkeypatch.setenv("SETTING", "PRIVATEnine")
    for name, source in (("other_module", OTHER_SOURCE), ("tokenizer_module", TOKENIZER_SOURCE)):
        path = tmp_path / f"{name}.py"
        path.write_text(source, "utf-8")
        spec = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
    return module.Tokenizer()


def test_referenced_strings_become_edge_cases(tokenizer):
    texts = set(create_workload(tokenizer).edge_case_texts)
    assert texts >= {"<marker>", "a <marker> a", "ſ", "<separator>", "<base>", "<closure>", "<cd1>", "<bytes>"}
    assert "<unused>" not in texts


def test_private_values_are_never_taken(tokenizer):
    assert [string for string in create_workload(tokenizer).constants.strings if "PRIVATE" in string] == []


@pytest.mark.parametrize("is_server", [False, True])
def test_code_strings_are_compared_unless_one_side_is_a_server(tokenizer, is_server):
    other = load(ByteTokenizer())
    other.is_server = is_server
    pair = Pair(TokenizerUnderTest(other), TokenizerUnderTest(load(tokenizer)))
    workload = PairWorkload(pair, EFFORTS["standard"], 0)
    assert ("<marker>" in {*workload.edge_case_texts, *workload.pools.constants}) != is_server


def test_constants_do_not_depend_on_earlier_calls(tokenizer):
    expected = create_workload(tokenizer).constants
    tokenizer.encode("§§")
    assert create_workload(tokenizer).constants == expected


@pytest.mark.parametrize("axis", ["characters", "ids", "rows", "added-tokens", "turns"])
def test_sizes_exceed_integer_constant(tokenizer, axis):
    assert 778 in create_workload(tokenizer).list_sizes(axis)


def test_chat_template_contributes_its_literals(tmp_path):
    tokenizer = build_gpt2(tmp_path)
    tokenizer.chat_template = (
        "{% generation %}{{ messages[0].content.split('@@end')[0] }}{% endgeneration %}{# '@@comment' #}"
    )
    strings = create_workload(tokenizer).constants.strings
    assert "@@end" in strings
    assert "@@comment" not in strings


def test_long_text_has_whitespace_run_across_each_boundary():
    text = create_workload(ByteTokenizer()).long_texts.build_boundary_texts(5000)[1]
    assert len(text) == 5000
    assert all(re.fullmatch(r"\s\s", text[index - 1 : index + 1]) for index in (256, 512, 1000, 2048, 4096))
