"""Render one conversation on both sides of a pair, and attribute each difference to a mechanism."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

from tokconform.adapter_runtime.errors import NotEvaluated, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.chat_rewrites import list_rewrites
from tokconform.comparison.client import DISCARDED, RaisedException
from tokconform.comparison.pair import Pair
from tokconform.generators.chat_templates import ChatTemplate

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_DATE_PATTERN = re.compile(
    rf"""(?:[A-Z][a-z]{{2,5}}day,?\ )?
    (?: (?:\d\d?\ )? {_MONTH},?\ (?:\d\d?,?\ )? 20\d\d
      | 20\d\d (?:[-/.年月년월]\ ?\d\d?){{2}}
      | (?:\d\d?[-/.]){{2}} 20\d\d )
    (?:[\ T]\d\d:\d\d(?::\d\d)?)? (?:,?\ [A-Z][a-z]{{2,5}}day)?""",
    re.VERBOSE,
)
_FORMER_CAUSES = ("rendered", "rendered:add_generation_prompt")
FORMER_CAUSE_GLOBS = ("rendered*",)


@dataclass(frozen=True)
class RenderingPair:
    """The outputs of both sides for `input`."""

    input: Input
    old: Outputs | RaisedException
    new: Outputs | RaisedException
    bos_token: str

    @property
    def texts(self) -> list[Any]:
        """The text of each side, or None if it raised."""
        return [None if isinstance(side, RaisedException) else side["rendered"] for side in (self.old, self.new)]

    @property
    def aligned_texts(self) -> list[Any]:
        """`texts` with the dates of the old side in both, so that a report shows another difference first."""
        old, new = self.texts
        if None in (old, new) or len(dates := _DATE_PATTERN.findall(old)) != len(_DATE_PATTERN.findall(new)):
            return [old, new]
        return [old, _DATE_PATTERN.sub(lambda _: dates.pop(0), new)]

    @cached_property
    def edits(self) -> list[tuple[str, str]]:
        """The old and the new text of each span that differs, apart from dates and leading BOS tokens."""
        if None in self.texts or self.texts[0] == self.texts[1]:
            return []
        texts = map(self.remove_bos_tokens, self.aligned_texts)
        old, new = (re.findall(r"\w+|\W", text, re.ASCII) for text in texts)
        return [
            ("".join(old[old_start:old_end]), "".join(new[new_start:new_end]))
            for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
            if tag != "equal"
        ]

    @property
    def distance(self) -> float:
        """The number of edits, or infinity if exactly one side raised."""
        return float("inf") if self.texts.count(None) == 1 else len(self.edits)

    def remove_bos_tokens(self, text: str) -> str:
        return re.sub(f"^(?:{re.escape(self.bos_token)})*", "", text)


def list_chat_templates(pair: Pair) -> list[ChatTemplate]:
    """Return the templates that either side declares. One that needs an option to select it must be on both."""
    values = [settings.get("chat_template") or {} for settings in pair.settings]
    old, new = (value if isinstance(value, Mapping) else {"default": value} for value in values)
    templates = []
    for name, source in (*old.items(), *new.items()):
        if name in ("default", "tool_use"):
            templates.append(ChatTemplate(source))
        elif name in old and name in new:
            templates.append(ChatTemplate(source, name, {"chat_template": name}))
    return list(dict.fromkeys(templates))


def resolve_placeholders(side: TokenizerUnderTest, other: TokenizerUnderTest) -> dict[str, str]:
    """Return the tokens of `other` for the placeholders of `side`, if it is a bare template."""
    if side.adapter.has_vocabulary:
        return {}
    roles = [role for role, token in side.adapter.special_tokens.items() if token == f"<|{role}|>"]
    if roles and other.adapter.is_server:
        names = " and ".join(f"{role}_token" for role in roles)
        raise NotEvaluated(f"the template reads {names}. Pass the model's with --old-arg or --new-arg NAME=TOKEN")
    tokens = other.adapter.special_tokens
    return {f"{role}_token": tokens[role] for role in roles if role in tokens}


def _render_input(pair: Pair, input: Input) -> RenderingPair:
    def render_side(side: TokenizerUnderTest) -> Outputs:
        other = pair.new if side is pair.old else pair.old
        return side.run(input.with_options(**resolve_placeholders(side, other)))

    old, new = pair.query_both_sides(render_side)
    if old is DISCARDED or new is DISCARDED:
        raise Unsupported("the conversation exceeds a length limit")
    bos_token = pair.old.adapter.special_tokens.get("bos") or pair.new.adapter.special_tokens.get("bos") or ""
    renderings = RenderingPair(input, old, new, bos_token)
    for side, other_outputs in ((pair.old, new), (pair.new, old)):
        if side.adapter.is_server and not side.adapter.has_jinja_template and renderings.edits:
            # This side's text is decoded from ids, which may be lossy, so the other text takes the same path.
            other_outputs["rendered"] = side.decode_without_cleanup(side.encode_content(other_outputs["rendered"]))
            renderings = RenderingPair(input, old, new, bos_token)
    return renderings


def explain_conversation(pair: Pair, input: Input) -> tuple[list[Finding], RenderingPair]:
    """Return a finding for each mechanism that `input` shows, and the outputs for it without their triggers."""
    renderings = original = _render_input(pair, input)
    templates, messages = list_chat_templates(pair), {}
    for rewrite in list_rewrites(templates) if renderings.distance else ():
        rewritten_input = rewrite.rewrite_input(renderings.input)
        if not renderings.distance or repr(rewritten_input) == repr(renderings.input):  # 1.0 equals 1
            continue
        try:
            rewritten = _render_input(pair, rewritten_input)
        except Unsupported:
            continue
        if None in rewritten.texts or rewritten.distance >= renderings.distance:
            continue
        if not rewrite.is_performed_by_one_side:
            messages[rewrite.cause] = rewrite.description
        elif rewritten.texts[0] == renderings.texts[0]:
            messages[rewrite.cause] = f"{pair.old_name} {rewrite.description}, and this tokenizer does not"
        elif rewritten.texts[1] == renderings.texts[1]:
            messages[rewrite.cause] = f"it {rewrite.description}, and {pair.old_name} does not"
        else:
            continue
        renderings = rewritten
    if None not in renderings.texts:
        messages.update(_compare_dates_and_bos(pair, renderings, templates))
    if messages or renderings.distance:
        pair.differing_outputs.add("rendered")
    findings = []
    for cause, message in messages.items():
        expected, actual = original.texts if cause == "date" else original.aligned_texts
        output = "" if expected is None else "rendered"
        finding = Finding(input, message, expected, actual, output, cause=cause, former_causes=_FORMER_CAUSES)
        findings.append(replace(finding, former_cause_globs=FORMER_CAUSE_GLOBS))
    return findings, renderings


def _compare_dates_and_bos(
    pair: Pair, renderings: RenderingPair, templates: list[ChatTemplate]
) -> Iterator[tuple[str, str]]:
    old_count, new_count = (
        (len(text) - len(renderings.remove_bos_tokens(text))) // max(len(renderings.bos_token), 1)
        for text in renderings.texts
    )
    if old_count != new_count:
        yield "bos-token", f"the number of leading BOS tokens is {new_count}, and {old_count} for {pair.old_name}"
    old_dates, new_dates = map(_DATE_PATTERN.findall, renderings.texts)
    if len(old_dates) != len(new_dates):
        return
    # The adapters freeze `strftime_now`, and a server does not. That alone is no difference.
    reads_clock = any("strftime_now" in template.source for template in templates)
    current_years = {str((datetime.now() + timedelta(days=days)).year) for days in (-2, 1)}
    for old, new in zip(old_dates, new_dates, strict=True):
        if old != new and not (reads_clock and any(year in old or year in new for year in current_years)):
            yield "date", f"it writes the date {new!r} where {pair.old_name} writes {old!r}"
