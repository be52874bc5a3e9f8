"""The markers that a chat template writes are well formed, balanced, consistent between turns, and tokens."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.chat_templates import ChatTemplate, select_template
from tokconform.properties.chat_clauses import REASONING_MARKER_PATTERN, create_clause, list_shape_inputs
from tokconform.properties.conversations import get_first_question, register_chat_property, require_jinja_template
from tokconform.reference_model.chat import (
    MARKER_PATTERN,
    ChatLayout,
    list_call_names,
    list_source_markers,
    locate_turns,
    try_run_chat,
)

_REPLY, _OTHER_TEXT = "\0", "\1"
"""The placeholders for the text of an assistant message and of any other message."""
_CONTROL_MARKER = r"<[|｜][^\s<>]+[|｜]>"
_FRAGMENT_PATTERN = re.compile(r"<[|｜/]?\w[\w▁]*+[|｜]?+(?![ =])|(?<![\w<|｜/])[|｜/]\w[\w▁]*[|｜]?>")
"""Matches a marker without its last or its first character."""
_TURN_MARKER = rf"{_CONTROL_MARKER}|<\w+_of_\w+>"
_ROLE_PATTERN = re.compile(r"(?s).*[>|｜](?P<role>user|assistant|model|system)(?:\|?>|<\|\w+\|>)?\s*")
"""Matches a text that ends with a header, which names a role after a marker or in it."""
_CALL_SYNTAX_PATTERN = re.compile(r'<(\w*call\w*)>|"name": [^,{}]+, "(arguments|parameters)"')
_SPACING_PATTERN = re.compile(rf"({_TURN_MARKER})([a-z]*)(\s*)(?=({_OTHER_TEXT}|<[^\s<>]+>))")
_PAIRED_TAG_PATTERN = re.compile(r"(?i)([<\[])/?(think|tool_call|tool_response|tool_results?)([>\]])")
"""Matches the tags that have a counterpart even if neither the template nor the vocabulary mentions it."""
_CLOSER_REWRITES = {
    r"(?<![a-z])(start|begin)(?!.?of.?(text|sentence))": "end",
    "START": "END",
    r"^<\|(\w+)>$": r"<\1|>",
    r"^([<\[])(?=\w)": r"\1/",
}


class _Defect(NamedTuple):
    cause: str
    message: str
    affects: str = ""
    """Set only for a warning."""


def check_markers(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """The chat template's markers are tokens, balanced and alike in every turn, and a parser's survive decoding."""
    require_jinja_template(tokenizer)
    layout, source = locate_turns(tokenizer, input), select_template(tokenizer, input).source
    markup, offset = "", 0
    for index, span in sorted(layout.text_spans.items(), key=lambda item: item[1].start):
        is_reply = (input.messages or ())[index].get("role") == "assistant"
        markup += layout.rendered[offset : span.start] + (_REPLY if is_reply else _OTHER_TEXT)
        offset = span.stop
    markup += layout.rendered[offset:]
    defects = [*_find_syntax_defects(tokenizer, markup, source), *_find_unclosed_turns(markup)]
    defects += _find_spacing_defects(markup.removeprefix(tokenizer.adapter.special_tokens.get("bos", "")))
    defects += _find_call_format_defects(input, layout)
    defects += _find_header_defects(input, layout)
    defects += _find_end_marker_defects(tokenizer, input, layout)
    if tokenizer.adapter.has_vocabulary:
        markers = [marker for marker in list_source_markers(source) if marker in markup]
        defects += _find_token_defects(tokenizer, markers, source, layout.rendered)
        defects += _find_special_parser_markers(tokenizer, markers, input, layout)
        defects += _find_bos_defects(tokenizer, input, layout.rendered)
    for cause, message, affects in defects:
        finding = Finding(input, message, actual=layout.rendered, output="rendered", cause=cause, affects=affects)
        yield replace(finding, severity="warned") if affects else finding


def _find_closer(marker: str, candidates: Collection[str]) -> str:
    """Return the candidate that closes `marker`, as `</a>` closes `<a>` and `<|a_end|>` closes `<|a_start|>`."""
    closers = (re.sub(pattern, replacement, marker) for pattern, replacement in _CLOSER_REWRITES.items())
    return next((closer for closer in closers if closer != marker and closer in candidates), "")


def _find_syntax_defects(tokenizer: TokenizerUnderTest, markup: str, source: str) -> Iterator[_Defect]:
    adapter, markers = tokenizer.adapter, list(dict.fromkeys(MARKER_PATTERN.findall(markup)))
    source_markers = list_source_markers(source)
    known_markers = {*source_markers, *markers, *(token.content for token in adapter.added_tokens.values())}
    for prefix, name, suffix in _PAIRED_TAG_PATTERN.findall(markup):
        known_markers |= {f"{prefix}{name}{suffix}", f"{prefix}/{name}{suffix}"}
    for fragment in _FRAGMENT_PATTERN.findall(MARKER_PATTERN.sub(" ", markup)):
        if not known_markers.isdisjoint((f"{fragment}>", f"<{fragment}")) or re.fullmatch(r"<\|\w+\|", fragment):
            yield _Defect("malformed-marker", f"the chat template writes {fragment}, which is an incomplete marker")
    for marker in markers:
        is_control = re.fullmatch(_CONTROL_MARKER, marker) or marker in adapter.control_tokens
        if is_control and re.search(rf"{re.escape(marker)}\s*{re.escape(marker)}", markup):
            yield _Defect("doubled-marker", f"the chat template writes {marker} twice in a row")
    openers = known_markers.intersection([*source_markers, *markers, *(marker.replace("/", "") for marker in markers)])
    for opener in sorted(openers - {adapter.special_tokens.get("bos", "")}):
        closer = _find_closer(opener, known_markers)
        if "/" in closer or closer in source_markers or closer in markers:
            yield from _find_imbalance(markup, opener, closer)
    match = re.search(rf"(?:{_TURN_MARKER})[a-z]*(\\n|\r)", markup)
    if match and match[1] in ChatTemplate(source).literal_text:
        yield _Defect("wrong-newline", f"the chat template writes {match[0]!r}, where a newline is expected")
    if re.search(rf"(?:\A[ \n]+|\n {{2,}})(?:{_CONTROL_MARKER}|[{_REPLY}{_OTHER_TEXT}])", markup):
        message = "the chat template writes its own indentation before a marker or a message"
        yield _Defect("stray-whitespace", message, "the ids of such conversations")


def _find_imbalance(markup: str, opener: str, closer: str) -> Iterator[_Defect]:
    """Yield a defect for each `opener` or `closer` in `markup` that has no counterpart."""
    is_tag, is_reasoning = "/" in closer, REASONING_MARKER_PATTERN.match(closer)
    pattern = rf"{re.escape(opener[:-1])}[{re.escape(opener[-1])} =]|{re.escape(closer)}|\Z"
    body_start, is_optional = None, False
    for match in re.finditer(pattern, markup):
        preceding_text = markup[max(match.start() - 3, 0) : match.start()]
        if match[0] and is_tag and re.search(r"[\w,] ['\"`]?\Z|`\Z", preceding_text):  # prose mentions the tag
            body_start, is_optional = None, True
            continue
        if match[0] == closer:
            if body_start is None and not (is_optional or is_reasoning):  # a header may imply a reasoning block
                yield _Defect("unbalanced-markers", f"the chat template writes {closer} without {opener} before it")
        elif body_start is not None:
            body, message = markup[body_start : match.start()], f"the chat template writes {opener} without {closer}"
            # An assistant's turn may have several end markers, and its text may close a reasoning block.
            has_other_closer = not is_tag and _OTHER_TEXT not in body and re.search(rf"{_CONTROL_MARKER}\s*\Z", body)
            is_generation_prompt = not (match[0] or is_tag or _REPLY in body or _OTHER_TEXT in body)
            if not is_tag and body.endswith("\n\n"):
                yield _Defect("unclosed-turn", message, "code that splits a chat at its end markers")
            elif not (has_other_closer or is_generation_prompt or (is_reasoning and body.lstrip()[:1] == _REPLY)):
                yield _Defect("unbalanced-markers", message)
        body_start, is_optional = None if match[0] == closer else match.end(), False


def _find_spacing_defects(markup: str) -> Iterator[_Defect]:
    """Compare the whitespace that follows each occurrence of a turn's marker, or of such a marker and a role."""
    spacings: dict[tuple[str, bool, str], str] = {}
    for marker, role, spacing, following_text in _SPACING_PATTERN.findall(markup.replace(_REPLY, _OTHER_TEXT)):
        other_spacing = spacings.setdefault((marker, bool(role), following_text), spacing)
        if spacing != other_spacing and not REASONING_MARKER_PATTERN.search(marker + role + following_text):
            message = f"{marker}{role} is followed by {spacing!r} in one turn, and by {other_spacing!r} in another"
            yield _Defect("separator-differs", message)


def _find_unclosed_turns(markup: str) -> Iterator[_Defect]:
    """If one marker opens the turn of every role, compare what precedes it: a message's text, or an end marker."""
    for opener in dict.fromkeys(re.findall(rf"({_TURN_MARKER})(?:assistant|model)\b", markup)):
        text_end, next_turn = f"[{_REPLY}{_OTHER_TEXT}]", re.escape(opener)
        closer = re.search(rf"{text_end}({_TURN_MARKER})\s*(?:{next_turn}|\Z)", markup)
        if closer and f"{opener}user" in markup and re.search(rf"{text_end}\n?{next_turn}", markup):
            yield _Defect("end-marker-missing", f"{opener} begins a turn before {closer[1]} has ended the previous one")


def _find_call_format_defects(input: Input, layout: ChatLayout) -> Iterator[_Defect]:
    """Compare the tag and the key of a rendered call with those in the template's instructions for tools."""
    for turn in (turn for turn in layout.turns if list_call_names((input.messages or ())[turn.message_index])):
        instructions = _CALL_SYNTAX_PATTERN.findall(layout.rendered, 0, layout.turns[0].start)
        syntax = _CALL_SYNTAX_PATTERN.findall(layout.rendered, turn.start, turn.end)
        for group in (0, 1):
            expected, actual = ({match[group] for match in matches} - {""} for matches in (instructions, syntax))
            if expected and actual and expected.isdisjoint(actual):
                message = f"the prompt instructs the model to write {min(expected)!r}, but a call has {min(actual)!r}"
                yield _Defect("call-unlike-instructions", message)


def _find_header_defects(input: Input, layout: ChatLayout) -> Iterator[_Defect]:
    messages, rendered, spans = input.messages or (), layout.rendered, layout.text_spans
    assistant_header = ""
    if layout.turns and (question := spans.get(layout.turns[0].message_index - 1)):
        assistant_header = REASONING_MARKER_PATTERN.split(rendered[question.stop : layout.turns[0].start])[0]
    for index, span in spans.items():
        role, header = str(messages[index].get("role")), rendered[max(span.start - 200, 0) : span.start]
        if re.search(rf"(?i)\b{re.escape(role)}\Z", header):
            yield _Defect("header-joins-text", f"nothing separates the role {role!r} from the text of its message")
        has_assistant_header = re.search(rf"{re.escape(assistant_header)}(<\w+>\s*)?\Z", header)
        named_role = match["role"] if (match := _ROLE_PATTERN.fullmatch(header)) else role
        if role in ("user", "assistant") and named_role.replace("model", "assistant") != role:
            yield _Defect("roles-alike", f"a message of the {role} has a header with the role {named_role!r}")
        elif role != "assistant" and has_assistant_header and re.search("(?i)assistant|model", assistant_header):
            yield _Defect("roles-alike", f"a {role} message has the header of the assistant's turn")


def _find_end_marker_defects(tokenizer: TokenizerUnderTest, input: Input, layout: ChatLayout) -> Iterator[_Defect]:
    """Compare the marker after each user's text with that in the first two turns alone, with no options."""
    messages = input.messages or ()
    indices = [
        turn.message_index - 1 for turn in layout.turns if messages[turn.message_index - 1].get("role") == "user"
    ]
    if not indices:
        return
    options = {name: value for name, value in input.options.items() if name == "chat_template"}
    reference = Input(messages=messages[indices[0] : indices[0] + 2], options=options)
    if not try_run_chat(tokenizer, reference):
        return
    expected = _get_end_marker(locate_turns(tokenizer, reference), 0)
    for actual in (_get_end_marker(layout, index) for index in indices):
        if expected and actual and expected != actual:
            message = f"a user's message is followed by {actual}, and otherwise by {expected}"
            yield _Defect("end-marker-differs", message)


def _get_end_marker(layout: ChatLayout, index: int) -> str:
    span = layout.text_spans.get(index)
    match = span and MARKER_PATTERN.match(layout.rendered, span.stop)
    return match[0] if match else ""


@cache_by_owner
def _list_unused_tokens(tokenizer: TokenizerUnderTest, source: str) -> list[str]:
    """Return the added tokens that `source` lacks, except numbered placeholders, of which there may be thousands."""
    texts = (token.content for token in tokenizer.adapter.added_tokens.values())
    return [text for text in texts if not re.search(r"\d", text) and text not in source]


def _find_token_defects(
    tokenizer: TokenizerUnderTest, markers: list[str], source: str, rendered: str
) -> Iterator[_Defect]:
    """Some models were trained with markers that are ordinary text, so only a mix of both kinds is a defect."""
    adapter = tokenizer.adapter
    rows = zip(markers, tokenizer.encode_content_batch(markers) if markers else (), strict=True)
    tokens = [marker for marker, ids in rows if adapter.vocabulary.get(marker) in ids]
    control_tokens = set(re.findall(_CONTROL_MARKER, " ".join(tokens))) - set(adapter.special_tokens.values())
    unused_tokens = _list_unused_tokens(tokenizer, source)
    for marker in markers:
        if marker not in tokens:
            has_counterpart = _find_closer(marker, tokens) or any(_find_closer(token, [marker]) for token in tokens)
            if has_counterpart or (control_tokens and re.fullmatch(_CONTROL_MARKER, marker)):
                yield _Defect("marker-not-a-token", f"{marker} is encoded as ordinary text, unlike the other markers")
            elif similar_tokens := get_close_matches(marker, unused_tokens, 1, cutoff=0.8):
                message = f"{marker} is encoded as ordinary text, and the added token {similar_tokens[0]} is unused"
                yield _Defect("marker-resembles-token", message, "a model that was trained with that token")
            continue
        token = adapter.added_tokens.get(adapter.vocabulary[marker])
        if token and ((token.lstrip and f"\n{marker}" in rendered) or (token.rstrip and f"{marker}\n" in rendered)):
            message = f"{marker} has lstrip or rstrip, so the ids lack the newline that is written beside it"
            yield _Defect("marker-strips-newline", message, "runtimes that ignore those flags")


def _find_special_parser_markers(
    tokenizer: TokenizerUnderTest, markers: list[str], input: Input, layout: ChatLayout
) -> Iterator[_Defect]:
    """A parser reads a tag such as `</think>` from decoded text. Servers keep other markers only on request."""
    has_call = any(map(list_call_names, input.messages or ()))
    for marker in markers:
        # The last marker of a turn is its stop token, which decoding should remove.
        is_generated = any(marker in layout.rendered[turn.start : turn.end - 1] for turn in layout.turns)
        if is_generated and marker in tokenizer.adapter.control_tokens:
            message = f"{marker} is special, so skip_special_tokens=True removes it before a parser reads the reply"
            if re.fullmatch(r"</\w+>", _find_closer(marker, markers) or marker):
                yield _Defect("parser-marker-is-special", message)
            elif has_call or REASONING_MARKER_PATTERN.match(marker):
                yield _Defect("generated-marker-is-special", message, "code that parses tool calls or reasoning")


def _find_bos_defects(tokenizer: TokenizerUnderTest, input: Input, rendered: str) -> Iterator[_Defect]:
    adapter, source = tokenizer.adapter, select_template(tokenizer, input).source
    for role in ("bos", "eos"):
        if re.search(rf"(\{{\{{-?|[+~])\s*{role}_token\s*[-+~}}]", source) and role not in adapter.special_tokens:
            message = f"the chat template writes {role}_token, which the tokenizer does not set"
            yield _Defect(f"undefined-{role}-token", message, "every conversation")
    bos = adapter.special_tokens.get("bos")
    later_bos = bos and re.search(rf"(?s).{re.escape(bos)}(?:{_TURN_MARKER})", rendered)
    if later_bos and bos != adapter.special_tokens.get("eos"):
        yield _Defect("bos-repeated", f"{bos} also begins a later turn", "a model that was trained with one BOS token")
    if not bos or rendered.startswith(bos):
        return
    question = get_first_question(input)
    for messages in (question, [{**message, "role": "system"} for message in question] + question):
        if try_run_chat(tokenizer, Input(messages=messages)).get("rendered", "").startswith(bos):
            yield _Defect("bos-missing", f"this conversation does not begin with {bos}, although others do")
            return
    if tokenizer.template.prefix[:1] == [adapter.special_ids.get("bos")]:
        message = f"encode adds {bos} to every text, but the chat template does not begin with it"
        yield _Defect("no-bos", message, "apply_chat_template, which adds no special tokens of its own")


register_chat_property("chat-markers", inputs=list_shape_inputs, shrinks=False)(create_clause(check_markers))
