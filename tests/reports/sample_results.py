"""Results and reports to render."""

import re
from dataclasses import replace

from tokconform.adapter_runtime.findings import Finding, Location
from tokconform.adapter_runtime.inputs import Input
from tokconform.results import Report, Result, TokenizerDescription

ESCAPING_EDGE_CASES = [
    "<script>alert(1)</script>",
    "]]>",
    "::error::x",
    "\n  ::add-mask::x\r::warning::y",
    "a ##[error]x",
    "##[Stop-Commands]x",
    "a|b",
    "\0\x1b[31m\x9b\u2028\u202e\ufffe\ud800",
    "` ``` `\n```",
    "</details>@someone #1 [a](http://example.com) www.example.com *b* :smile:",
    '" onfocus="x',
    "%0A,%25",
]


FAILURE = Finding("a", "wrong ids", [1], [2], cause="ids", origin="tokenizer_config.json: add_bos_token")
WARNING = Finding("a", "pad is EOS", cause="same-id", severity="warned", affects="fine-tuning")
LIBRARY_BUG = Finding("odd input", "it differs", cause="gap", severity="warned", reason="tiktoken: ids are unused")
RESULTS = {
    "failed": Result("f", "one", "failed", findings=[FAILURE]),
    "internal-error": Result("i", "one", "error", reason="KeyError: 'internal'", is_internal_error=True),
    "not-evaluated": Result("e", "one", "error", "case", reason="it has nothing to expect"),
    "warned": Result("w", "one", "warned", findings=[WARNING, LIBRARY_BUG]),
    "known": Result("k", "one", "known", findings=[replace(FAILURE, severity="known", reason="accepted")]),
    "library-bug": Result("l", "one", "warned", findings=[replace(LIBRARY_BUG, reason="tokenizers: a panic")]),
    "passed": Result("p", "one", "passed"),
    "not-applicable": Result("n", "one", "skipped", reason="it has no chat template"),
    "skipped": Result("s", "two", "skipped", "case", reason="it needs torch"),
}


def build_report_with_text(text):
    """Return a report with `text` in every field that can contain user input."""
    location = Location(re.sub("[\0\ud800]", "\udc80", text), 3, 5)  # a file name cannot contain NUL or U+D800
    finding = Finding(Input(text, options={"x": text}), text, [1, 2], [1, 3], "ids", cause=text, location=location)
    finding = replace(finding, affects=text, origin=text)
    findings = [
        replace(finding, pieces={1: text, 3: text}, case=f"- text: {text}"),
        replace(finding, expected=text, actual=text + "!", python=text),
        replace(finding, expected=[text], actual=[text, text]),
    ]
    result = Result(text, text, "failed", "case", 1, findings, text, unevaluated_keys=[text], location=location)
    results = [
        result,
        replace(result, topic=text, location=replace(location, path=f"{location.path}2")),
        replace(result, kind="property"),
        replace(result, status="passed"),
    ]
    results += [
        replace(result, status=severity, findings=[replace(finding, severity=severity, reason=reason)])
        for severity, reason in (("warned", ""), ("warned", text), ("known", text))
    ]
    results += [replace(result, status=status, findings=[], reason=text) for status in ("skipped", "error")]
    results += [replace(results[-1], tokenizer=f"{text}{index}", is_internal_error=True) for index in range(2)]
    return Report(results, [TokenizerDescription(text, text, {text: text}, [text])], notes=[text])
