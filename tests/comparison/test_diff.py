"""Comparing two tokenizers: each difference is detected, is reported once, and masks no other."""

import json
import subprocess
import sys

import pytest
import sentencepiece
import tokenizers
from transformers import AutoTokenizer

from tests.comparison.quick_diffs import PortAdapter, get_causes, run_quick_diff
from tokconform import Adapter, TokconformError, diff, load
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.pair import Pair
from tokconform.runner.plan import list_checks
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings
from tokconform.source import Source
from tokconform.suite.model import Suite


@pytest.fixture
def file_pair_factory(tmp_path, fixtures):
    """A function that returns the paths of the fixture `name` and of a copy edited by `mutate_document`."""

    def create_pair(mutate_document, name="byte-bpe/tokenizer.json"):
        document = json.loads((fixtures / name).read_bytes())
        mutate_document(document)
        (tmp_path / "new.json").write_text(json.dumps(document))
        return fixtures / name, tmp_path / "new.json"

    return create_pair


@pytest.fixture
def byte_bpe(fixtures):
    return fixtures / "byte-bpe/tokenizer.json"


def create_setter(*keys, value):
    """Return a function that assigns `value` at the path `keys` of a document."""

    def mutate_document(document):
        for key in keys[:-1]:
            document = document[key]
        document[keys[-1]] = value

    return mutate_document


@pytest.mark.parametrize("name", ["byte-bpe", "wordpiece"])
def test_directory_matches_its_tokenizer_file(fixtures, name):
    report = run_quick_diff(fixtures / name, fixtures / name / "tokenizer.json")
    assert get_causes(report) == {}
    assert [result.id for result in report.results if result.status != "passed"] == ["same-chat"]
    assert not report.notes


def test_identical_sides_are_noted(file_pair_factory, tmp_path, byte_bpe):
    (tmp_path / "copy.json").write_bytes(byte_bpe.read_bytes())
    for new in (None, tmp_path / "copy.json"):
        assert "same code on the same files" in run_quick_diff(byte_bpe, new, only="same-vocabulary").notes[0]
    assert not run_quick_diff(*file_pair_factory(create_setter("decoder", value=None)), only="same-vocabulary").notes


def remove_merge(document):
    document["model"]["merges"].remove(["Ġt", "he"])


@pytest.mark.parametrize(
    ("name", "mutate_document", "expected"),
    [
        (
            "byte-bpe/tokenizer.json",
            create_setter("normalizer", value={"type": "NFKC"}),
            {"same-ids": ["normalizer:NFKC"]},
        ),
        ("byte-bpe/tokenizer.json", remove_merge, {"same-ids": ["model:merges"]}),
        (
            "byte-bpe/tokenizer.json",
            create_setter("pre_tokenizer", "add_prefix_space", value=True),
            {"same-ids": ["pre-tokenizer:ByteLevel.add_prefix_space"]},
        ),
        (
            "wordpiece/tokenizer.json",
            create_setter("normalizer", "handle_chinese_chars", value=False),
            {"same-ids": ["normalizer:BertNormalizer.handle_chinese_chars"]},
        ),
        (
            "byte-bpe/tokenizer.json",
            create_setter(
                "truncation", value={"max_length": 512, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
            ),
            {"same-framing": ["default-truncation"]},
        ),
        (
            "pipelines/roberta.json",
            create_setter("post_processor", "trim_offsets", value=False),
            {"same-offsets": ["post-processor:RobertaProcessing.trim_offsets"]},
        ),
        ("byte-bpe/tokenizer.json", create_setter("decoder", value=None), {"same-decoding": ["decoder:ByteLevel"]}),
        (
            "wordpiece/tokenizer.json",
            create_setter("post_processor", "pair", 3, "Sequence", "type_id", value=0),
            {"same-pairs": ["type-ids:pair"]},
        ),
        (
            "wordpiece/tokenizer.json",
            lambda document: document["post_processor"]["single"].pop(),
            {"same-framing": ["frame"]},
        ),
        (
            "byte-bpe/tokenizer.json",
            create_setter("added_tokens", 0, "special", value=False),
            {"same-decoding": ["special-tokens:added-token+skip_special_tokens"]},
        ),
    ],
)
def test_one_change_is_one_finding(file_pair_factory, name, mutate_document, expected):
    assert get_causes(run_quick_diff(*file_pair_factory(mutate_document, name))) == expected


def test_changes_to_two_stages_are_two_findings_for_any_seed(file_pair_factory):
    def mutate_document(document):
        remove_merge(document)
        document["normalizer"] = {"type": "Lowercase"}

    for seed in (0, 7):
        report = run_quick_diff(*file_pair_factory(mutate_document), only="same-ids", seed=seed)
        assert get_causes(report) == {"same-ids": ["model:merges", "normalizer:Lowercase"]}


def test_stage_difference_without_effect_is_not_reported(file_pair_factory):
    def mutate_document(document):
        remove_merge(document)
        document["normalizer"] = {"type": "ByteLevel"}
        document["pre_tokenizer"] = None

    def disable_regex(document):
        document["pre_tokenizer"]["use_regex"] = False

    old = tokenizers.Tokenizer.from_file(str(file_pair_factory(disable_regex)[1]))
    assert get_causes(run_quick_diff(old, file_pair_factory(mutate_document)[1], only="same-ids")) == {
        "same-ids": ["model:merges"]
    }


def test_id_shift_is_reported_and_masks_nothing(byte_bpe):
    def shift_ids(ids):
        return [id + 3 for id in ids]

    report = run_quick_diff(byte_bpe, PortAdapter(byte_bpe, postprocess=shift_ids))
    assert get_causes(report) == {"same-ids": ["ids:shifted"]}
    assert "+3" in report["same-ids"].findings[0].message
    lossy_port = PortAdapter(byte_bpe, lambda text: text.replace("\t", ""), shift_ids)
    assert get_causes(run_quick_diff(byte_bpe, lossy_port)) == {"same-ids": ["ids:shifted", "ids:tab"]}


def test_number_rule_is_one_finding_without_pipeline_access(file_pair_factory):
    old, new = file_pair_factory(
        lambda document: document["pre_tokenizer"]["pretokenizers"].pop(0), "pipelines/smollm-2.json"
    )
    port = PortAdapter(new, lambda text: text.replace("²", ""))
    assert get_causes(run_quick_diff(old, port)) == {"same-ids": ["ids:number", "ids:split-at-numbers"]}


def test_swapped_ids_are_reported(file_pair_factory):
    def swap_ids(document):
        vocab = document["model"]["vocab"]
        vocab["x"], vocab["y"] = vocab["y"], vocab["x"]

    assert get_causes(run_quick_diff(*file_pair_factory(swap_ids))) == {
        "same-ids": ["ids:renumbered"],
        "same-vocabulary": ["renumbered"],
    }


def test_exact_unigram_tie_is_classified():
    pieces = [("<unk>", 0.0), ("a", -2.0), ("aa", -3.0), ("b", -2.0), ("bb", -3.0)]
    unigram = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, 0))
    overrides = {"aaa": unigram.encode("aaa").ids[::-1], "bb": [3, 3]}

    class OverridingAdapter(Adapter):
        def encode(self, text):
            return overrides.get(text) or unigram.encode(text).ids

    pair = Pair(TokenizerUnderTest(load(unigram)), TokenizerUnderTest(OverridingAdapter()))
    findings = pair.find_causes(["a", "aaa", "bb"])
    assert {finding.input.text: finding.cause == "ids:unigram-tie" for finding in findings} == {
        "aaa": True,
        "bb": False,
    }


def test_sweep_covers_every_code_point_and_groups_new_ones(byte_bpe):
    """Unicode 13 added the ideographs of plane 3, and U+2E52."""
    dropped = dict.fromkeys([*range(0x30000, 0x3134B), 0x2E52, ord("€"), 0xABCDE])
    port = PortAdapter(byte_bpe, lambda text: text.translate(dropped).replace("a\ua4f0b", "ab"))
    grouped_finding, *other_findings = diff(byte_bpe, port, only="same-ids")["same-ids"].findings
    assert {finding.input.text for finding in other_findings} == {"€", "\U000abcde", "a\ua4f0b"}
    assert (grouped_finding.cause, len(grouped_finding.input.text)) == ("ids:new-characters", 1)
    assert (
        "4,940 code points added in Unicode 13.0 (among them: letters 4,939, punctuation 1)" in grouped_finding.message
    )


def test_texts_are_generated_from_both_vocabularies(file_pair_factory):
    def add_token(document):
        document["added_tokens"].append({**document["added_tokens"][0], "id": 9999, "content": "<qqz>"})

    old, new = file_pair_factory(add_token)
    for sides, cause in (((old, new), "extra-tokens"), ((new, old), "missing-tokens")):
        report = run_quick_diff(*sides)
        assert [finding.input.text for finding in report["same-ids"].findings] == ["<qqz>"]
        assert get_causes(report)["same-vocabulary"] == [cause]


def test_token_representation_is_not_a_difference(byte_bpe):
    class LiteralSpaceAdapter(PortAdapter):
        def get_vocab(self):
            return {token.replace("Ġ", " "): id for token, id in self._inner.vocabulary.items()}

    report = run_quick_diff(byte_bpe, LiteralSpaceAdapter(byte_bpe))
    assert report.ok
    assert report["same-vocabulary"].status == "skipped"


def reject_cjk(text):
    if "中" in text:
        raise ValueError("no")
    return text


def test_exception_is_a_difference_only_on_one_side(byte_bpe):
    port = PortAdapter(byte_bpe, reject_cjk)
    assert get_causes(run_quick_diff(byte_bpe, port)) == {"same-ids": ["raises-ValueError:cjk"]}
    assert get_causes(run_quick_diff(port, byte_bpe)) == {"same-ids": ["old-raises-ValueError:cjk"]}
    assert run_quick_diff(port, PortAdapter(byte_bpe, reject_cjk)).ok


def test_transformers_settings_are_compared(fixtures):
    def get_causes_for_args(**args):
        return get_causes(run_quick_diff(fixtures / "byte-bpe", None, new_args=args))

    template = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    assert get_causes_for_args(eos_token="a")["same-special-ids"] == ["eos-token"]
    assert get_causes_for_args(chat_template=template) == {"same-chat": ["template-gained"]}
    prompt_template = template + "{% if add_generation_prompt %}assistant:{% endif %}"
    report = run_quick_diff(
        fixtures / "byte-bpe", None, args={"chat_template": template}, new_args={"chat_template": prompt_template}
    )
    assert get_causes(report) == {"same-chat": ["rendered:add_generation_prompt"]}


def test_space_clean_up_is_one_finding(fixtures):
    reference = AutoTokenizer.from_pretrained(fixtures / "byte-bpe")

    class CleanUpAdapter(PortAdapter):
        def decode(self, ids):
            return reference.clean_up_tokenization(self._inner.decode(ids))

    path = fixtures / "byte-bpe/tokenizer.json"
    assert get_causes(run_quick_diff(path, CleanUpAdapter(path))) == {"same-decoding": ["decoded:clean-up"]}


def test_sentencepiece_object_matches_its_file(fixtures):
    path = fixtures / "sentencepiece/unigram.model"
    assert run_quick_diff(path, sentencepiece.SentencePieceProcessor(model_file=str(path))).ok


def test_cli_reports_finding_with_case_and_applies_known_failures(cli, file_pair_factory, tmp_path):
    old, new = file_pair_factory(remove_merge)
    run = cli("diff", old, new, "--effort=quick")
    (finding,) = run.results["same-ids"]["findings"]
    assert (run.status, finding["input"], finding["cause"]) == (1, {"text": " the"}, "model:merges")
    assert len(finding["expected"]) == 1 < len(finding["actual"])
    assert [entry["tokenizer"] for entry in run.report["tokenizers"]] == [str(old), str(new)]

    (tmp_path / "case.tok.yaml").write_text(f"properties: none\ncases:\n{finding['case']}\n", "utf-8")
    assert [cli("check", "case.tok.yaml", "-t", path).status for path in (old, new)] == [0, 1]

    for cause, expected_status in (("model:merges", 0), ("ids:tab", 1)):
        (tmp_path / "known.yaml").write_text(
            f"known_failures: [{{check: same-ids, cause: '{cause}', reason: intended}}]"
        )
        assert cli("diff", old, new, "--effort=quick", "--known-failures=known.yaml").status == expected_status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.json", "{}"], "cannot load missing.json"),
        (["{}", "missing.json"], "cannot load missing.json"),
        (["{}", "--only=same-id"], "Did you mean 'same-ids'?"),
        (["a.tok.yaml"], "is a suite"),
        (["{}", "cmd:node port.js", "--new-with=tokenizers"], "a separate program"),
    ],
)
def test_invalid_arguments_exit_with_status_2(cli, byte_bpe, arguments, message):
    run = cli("diff", *(argument.format(byte_bpe) for argument in arguments), "--effort=quick")
    assert run.status == 2
    assert (run.stdout + run.stderr).count(message) == 1


def test_loaded_tokenizer_rejects_other_environment(byte_bpe):
    with pytest.raises(TokconformError, match="already loaded"):
        diff(load(byte_bpe), old_python=sys.executable)


def test_comparison_continues_after_worker_abort(cli, tmp_path, byte_bpe):
    (tmp_path / "port.py").write_text(
        "import os, tokenizers\n"
        "class Port:\n"
        "    def __init__(self, path): self._encode = tokenizers.Tokenizer.from_file(path).encode\n"
        "    def encode(self, text):\n"
        "        return os.abort() if '中' in text else self._encode(text.replace('\\t', '')).ids\n",
        "utf-8",
    )
    run = cli("diff", byte_bpe, f"py:port.py:Port {byte_bpe}", "--effort=quick")
    assert run.get_causes("same-ids") == ["aborts:cjk", "ids:tab"]


def test_reference_runs_under_cli_and_pytest(cli, file_pair_factory, tmp_path):
    old, _ = file_pair_factory(remove_merge)
    (tmp_path / "a.tok.yaml").write_text(f"tokenizer: new.json\nreference: {old}\nproperties: none\n")
    assert cli("check", "a.tok.yaml", "--effort=quick").get_causes("same-ids") == ["model:merges"]
    command = [sys.executable, "-m", "pytest", "--tokconform-effort=quick"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 6 passed" in output
    assert "model:merges" in output


def test_comparison_check_keeps_its_reference_for_mixin(file_pair_factory):
    old, new = file_pair_factory(remove_merge)
    settings = Settings(effort="quick", only=["same-ids"])
    (check,) = list_checks(Suite(properties=[], reference=Source(str(old))), settings)
    result = Session(settings).run_check(check, Suite(), TokenizerUnderTest(load(new)))
    assert [finding.cause for finding in result.findings] == ["model:merges"]
