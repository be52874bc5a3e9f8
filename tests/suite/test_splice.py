"""In-place rewriting of suites in every YAML style."""

import random
import re
from dataclasses import replace

import pytest

from tokconform.adapter_runtime.errors import SuiteError
from tokconform.adapter_runtime.inputs import Input
from tokconform.generators.edge_cases import TEXTS
from tokconform.suite.model import Case, Expectation, Fingerprint, KnownFailure
from tokconform.suite.splice import parse_suite, rewrite_suite

SUITE_PATH = "s.tok.yaml"
YAML_EDGE_CASES = (
    "no",
    "null",
    "010",
    "##ing",
    "[CLS]",
    "a: b",
    "- a",
    "*a",
    "&a",
    "# a",
    "a #b",
    '"',
    "'",
    "\\",
    "|",
    "=",
)
FINGERPRINT = Fingerprint(1, "tokenizers", {"tokenizers": "0.20"}, parts={"texts": "0123", "pad-id": "0"})


def rewrite_values(text, **values):
    """Return the suite `text` with `values` substituted in every case that has an expectation of that label."""
    suite = parse_suite(SUITE_PATH, text)
    cases = [
        replace(
            case,
            expect=[
                expectation._replace(value=values.get(expectation.label, expectation.value))
                for expectation in case.expect
            ],
        )
        for case in suite.cases
    ]
    return rewrite_suite(text, replace(suite, cases=cases))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\n      ids:\n", "\n      ids: [7]\n"),
        ("\n      IDs:", "\n      IDs: [7]"),
        ("\n      ids:   # to do\n", "\n      ids: [7]   # to do\n"),
        ("\n      ids:    [1,2]  # two\n", "\n      ids:    [7]  # two\n"),
        ("\n      ids:\n      - 1\n      - 2\n\n# end\n", "\n      ids: [7]\n\n# end\n"),
        ("\n      ids: [1,  # one\n        2]\n", "\n      ids: # one\n        [7]\n"),
        ("\n      ids: &custom [1]\n", "\n      ids: &custom [7]\n"),
        ("\n      ids: [ 7 ]\n", "\n      ids: [ 7 ]\n"),
        (" {ids: , decoded: 😀}\n", " {ids: [7], decoded: 😀}\n"),
        (" {decoded: 😀, ids}\n", " {decoded: 😀, ids: [7]}\n"),
    ],
)
def test_only_the_value_changes(before, after):
    header = "# custom\ncases:\n  - text: 'é'\n    expect:"
    assert rewrite_values(header + before, ids=[7]) == header + after


def test_bom_and_line_endings_are_preserved():
    text = "\ufeffcases:\r\n- text: a\r\n"
    suite = parse_suite(SUITE_PATH, text)
    expected_suite = replace(suite, cases=[replace(suite.cases[0], expect=[Expectation("ids", [1])])])
    assert rewrite_suite(text, expected_suite) == text + "  expect:\r\n    ids: [1]\r\n"


def test_alias_is_expanded_only_if_anchor_is_unchanged():
    text = "cases:\n- {text: a, expect: {ids: &x [1]}}\n- {text: b, expect: {ids: *x}}\n"
    suite = parse_suite(SUITE_PATH, text)
    first, second = suite.cases
    changed = [Expectation("ids", [2])]
    assert rewrite_suite(text, replace(suite, cases=[first, replace(second, expect=changed)])) == text.replace(
        "*x", "[2]"
    )
    with pytest.raises(SuiteError, match=r"s.tok.yaml:3:3: the suite was not modified.*alias"):
        rewrite_suite(text, replace(suite, cases=[replace(first, expect=changed), second]))


class SuiteGenerator:
    """Generates suites in random YAML styles, and random changes to them, from `seed`."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.comment_count, self.anchors = 0, []
        self.uses_aliases = self.draw_boolean(0.25)

    def draw_boolean(self, probability):
        return self.rng.random() < probability

    def generate_comment(self):
        self.comment_count += 1
        return f"  # note {self.comment_count}." if self.draw_boolean(0.25) else ""

    def generate_value(self, key):
        def generate_texts(text_count):
            return self.rng.choices([*TEXTS, *YAML_EDGE_CASES * 10], k=text_count)

        count = self.rng.randrange(4)
        ids = [self.rng.randrange(300) for _ in range(count)]
        values = {"tokens": generate_texts(count), "decoded": generate_texts(1)[0], "offsets": [[id, id] for id in ids]}
        return values.get(key, ids) if key != "slices" else [{"range": [0, 1], "decoded": generate_texts(1)[0]}]

    def generate_suite(self):
        def generate_expect():
            sample_values = {
                "ids": [1, 2],
                "tokens": ["a", "b# c"],
                "decoded": "é 😀",
                "offsets": [[0, 1]],
                "type_ids": [],
            }
            keys = self.rng.sample(list(sample_values), self.rng.randrange(4))
            values = {key: None if self.draw_boolean(0.4) else sample_values[key] for key in keys}
            rare_values = {"fields": {"Mask": None, "other": [3]}, "slices": [{"range": [0, 1], "decoded": "a"}]}
            return values | {key: value for key, value in rare_values.items() if self.draw_boolean(0.15)}

        cases = [
            {
                "name": f"case {number}",
                "text": "a",
                **({"expect": generate_expect() or None} if self.draw_boolean(0.8) else {}),
            }
            for number in range(self.rng.randrange(4))
        ]
        optional = {
            "cases": cases,
            "known_failures": self.rng.choice([None, [], [{"check": "a", "reason": "b"}]]),
            "fingerprint": self.rng.choice([None, {"version": 1, "library": "x", "parts": {"texts": "a"}}]),
            "properties": ["padding"],
        }
        data = {"tokenizer": "a.json"} | {key: value for key, value in optional.items() if self.draw_boolean(0.8)}
        body = self.format_flow(data, 0) if self.draw_boolean(0.1) else self.format_block(data, 0).lstrip("\n")
        document_start = "---\n" if self.draw_boolean(0.2) else ""
        text = document_start + body + self.rng.choice(["", "\n", "\n\n# note 0.\n", "\n...\n"])
        bom = "\ufeff" if self.draw_boolean(0.2) else ""
        return bom + text.replace("\n", self.rng.choice(["\n", "\n", "\r\n", "\r"]))

    def shuffle_entries(self, mapping):
        entries = self.rng.sample(list(mapping.items()), len(mapping))
        return [
            (key.upper() if key in ("ids", "expect") and self.draw_boolean(0.2) else key, child)
            for key, child in entries
        ]

    def format_flow(self, value, indent):
        def join_items(items):
            separators = (
                f"{self.generate_comment()}\n{' ' * (indent + 1)}" if self.draw_boolean(0.2) else " " for _ in items
            )
            return "".join(
                f"{item},{separator}" for item, separator in zip(items, separators, strict=True)
            ).removesuffix(", ")

        if isinstance(value, dict):
            entries = [f"{key}: {self.format_flow(child, indent)}" for key, child in self.shuffle_entries(value)]
            return "{" + join_items(entries) + "}"
        if value == [1, 2] and self.uses_aliases:
            if self.anchors and self.draw_boolean(0.6):
                return f"*{self.rng.choice(self.anchors)}"
            self.anchors.append(f"a{len(self.anchors)}")
            return f"&{self.anchors[-1]} [1, 2]"
        if isinstance(value, list):
            return "[" + join_items([self.format_flow(child, indent) for child in value]) + "]"
        if isinstance(value, str):
            return self.rng.choice(["{}", "'{}'", '"{}"', "!!str {}"]).format(value)
        return "" if value is None else str(value)

    def format_block(self, value, indent):
        line_prefix = "\n" * self.rng.choice([1, 1, 1, 2]) + " " * indent
        if isinstance(value, dict):
            return "".join(
                f"{line_prefix}{key}:{self.format_child(child, indent, key)}"
                for key, child in self.shuffle_entries(value)
            )
        return "".join(f"{line_prefix}-{self.format_child(child, indent, '')}" for child in value)

    def format_child(self, value, indent, key):
        if key in ("decoded", "text") and value and self.draw_boolean(0.3):
            return f" {self.rng.choice(['|-', '>-'])}{self.generate_comment()}\n{' ' * indent}  {value}"
        if not (value and isinstance(value, dict | list)) or self.draw_boolean(0.3):
            return f" {self.format_flow(value, indent)}".rstrip() + self.generate_comment()
        if not key and self.draw_boolean(0.8):
            return " " + self.format_block(value, indent + 2).lstrip()
        indent_step = self.rng.choice([2, 4, 0] if key and isinstance(value, list) else [2, 4])
        anchor = f" &unused{self.comment_count}" if self.draw_boolean(0.1) else ""
        return anchor + self.generate_comment() + self.format_block(value, indent + indent_step)

    def change_suite(self, suite):
        def change_case(case):
            expect = case.expect or [Expectation(key, None) for key in ("ids", "decoded")]
            new_expect = [
                expectation._replace(value=self.generate_value(expectation.key))
                if expectation.value is None or self.draw_boolean(0.4)
                else expectation
                for expectation in expect
            ]
            return replace(case, expect=new_expect) if self.draw_boolean(0.8) else case

        new_case = Case(
            "new", Input(self.generate_value("decoded")), [Expectation("tokens", self.generate_value("tokens"))]
        )
        new_known_failure = KnownFailure("padding", self.generate_value("decoded"), "a:b+c")
        cases = [change_case(case) for case in suite.cases]
        if self.draw_boolean(0.3):
            cases.append(new_case)
        known_failures = list(suite.known_failures)
        if self.draw_boolean(0.5):
            known_failures.append(new_known_failure)
        return replace(
            suite,
            cases=cases,
            known_failures=known_failures,
            fingerprint=self.rng.choice([suite.fingerprint, FINGERPRINT, replace(FINGERPRINT, parts={"words": "1e5"})]),
        )


def get_suite_data(suite):
    return (
        [
            (case.name, case.input, {expectation.label: expectation.value for expectation in case.expect})
            for case in suite.cases
        ],
        [(entry.check, entry.cause, entry.reason) for entry in suite.known_failures],
        suite.fingerprint,
        suite.tokenizer,
    )


def list_comments(text):
    return sorted(re.findall(r"# note \d+\.", text))


@pytest.mark.parametrize("seeds", [range(start, start + 500) for start in range(0, 2000, 500)], ids=str)
def test_rewrite_round_trips_in_any_style(seeds):
    for seed in seeds:
        generator = SuiteGenerator(seed)
        text = generator.generate_suite()
        suite = parse_suite(SUITE_PATH, text)
        assert rewrite_suite(text, suite) == text, seed
        expected_suite = generator.change_suite(suite)
        try:
            result = rewrite_suite(text, expected_suite)
        except SuiteError:
            # A rewrite may be rejected only if the suite has an alias.
            assert "*a" in text, seed
            continue
        assert get_suite_data(parse_suite(SUITE_PATH, result)) == get_suite_data(expected_suite), seed
        assert list_comments(result) == list_comments(text), seed
        assert result.startswith("\ufeff") == text.startswith("\ufeff"), seed
        assert len(set(re.findall(r"\r\n?|\n", text + " " + result))) <= 1, seed
        assert rewrite_suite(result, expected_suite) == result, seed


def test_corrupted_suite_is_rewritten_correctly_or_rejected():
    rewrite_count = 0
    for seed in range(3000):
        generator = SuiteGenerator(seed)
        text = generator.generate_suite()
        for _ in range(generator.rng.randint(1, 3)):
            index = generator.rng.randrange(len(text))
            replacement = generator.rng.choice(["", "", *" \n\t:-?#&*!|>[]{},'\"", "? ", "&a ", "|+\n", "\ufeff"])
            text = text[:index] + replacement + text[index + generator.rng.randrange(3) :]
        try:
            expected_suite = generator.change_suite(parse_suite(SUITE_PATH, text))
            result = rewrite_suite(text, expected_suite)
        except SuiteError:
            continue
        rewrite_count += 1
        assert get_suite_data(parse_suite(SUITE_PATH, result)) == get_suite_data(expected_suite), seed
    assert rewrite_count > 300
