"""What a row of a training set loses on its way through the chat template and the vocabulary."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product

from tokconform.adapter_runtime.attribution import describe_tokenizer_error, raise_if_internal_error
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.sequences import find_first_mismatch
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.chat_templates import MEDIA_TYPES, select_template
from tokconform.generators.conversations import list_shapes
from tokconform.properties.chat_clauses import REASONING_MARKER_PATTERN
from tokconform.reference_model.chat import get_stop_pattern, try_run_chat
from tokconform.reference_model.chat_content import find_defects, list_strings
from tokconform.reference_model.chat_probe import Field
from tokconform.reference_model.chat_skeletons import MESSAGE_KEYS, locate_sample_chat

_EXCERPT_LENGTH = 60


def describe_rejection(tokenizer: TokenizerUnderTest, input: Input) -> Finding:
    """Return a finding for a conversation that the template did not render."""
    with ExceptionCapture() as capture:
        tokenizer.run(input)
    error = capture.error
    if error is None or isinstance(error, Unsupported):
        raise error or Unsupported("the chat template raises only intermittently")
    raise_if_internal_error(error)
    finding = Finding(input, f"the chat template raised {type(error).__name__}", actual=describe_tokenizer_error(error))
    if not tokenizer.adapter.is_chat_rejection(error):
        return replace(finding, cause="template-raises")
    is_constant = str(error) in select_template(tokenizer, input).literal_text  # otherwise it may quote the row
    return replace(
        finding, message=f"the chat template rejects the row{f': {error}' if is_constant else ''}", cause="rejected"
    )


def has_texts_in_order(fields: Sequence[Field], rendered: str) -> bool:
    """Return whether each of `fields` is a text that `rendered` contains, after the one before it."""
    start = 0
    for field in fields:
        if field.subject == "call" or (start := rendered.find(text := field.value.strip(), start)) < 0:
            return False
        start += len(text)
    return True


def check_rendered_content(tokenizer: TokenizerUnderTest, input: Input, rendered: str) -> Iterator[Finding]:
    for defect in find_defects(tokenizer, input, rendered):
        message = (
            replace(defect, location="a part of the row").message if defect.subject == "prompt" else defect.message
        )
        yield Finding(input, message, defect.value, rendered, cause=defect.cause)


def check_messages(input: Input, rendered: str) -> Iterator[Finding]:
    """Find a message with nothing in it, and a text in a field that the template does not read."""
    for index, message in enumerate(input.messages or ()):
        content = message.get("content")
        is_empty = not (message.get("tool_calls") or (content.strip() if isinstance(content, str) else content))
        for key in sorted(message.keys() - MESSAGE_KEYS):
            if any(text.strip() not in rendered for text in list_strings(message[key])):
                finding = Finding(input, f"messages[{index}] has a field that the template ignores", actual=key)
                if is_empty or key == "function_call":
                    yield replace(finding, cause="field-dropped")
                else:
                    affects = "training, unless the field is metadata"
                    yield replace(finding, cause="field-ignored", severity="warned", affects=affects)
        if any(text.strip() not in rendered for text in _list_irregular_texts(content)):
            yield Finding(input, f"messages[{index}].content is dropped", content, cause="content-dropped")
        if content is None and message["role"] != "assistant":
            yield Finding(input, f"messages[{index}] has no content", cause="missing-content")
        elif is_empty and message["role"] == "assistant":
            yield Finding(input, f"messages[{index}] is an answer with no text and no call", cause="empty-answer")


def _list_irregular_texts(content: object) -> Iterator[str]:
    """Yield what `find_defects` does not examine: a number, and a part that has neither `text` nor media."""
    if type(content) in (int, float):
        yield str(content)
    for part in content if isinstance(content, list) else ():
        if isinstance(part, str):
            yield part
        elif (
            isinstance(part, dict)
            and "text" not in part
            and not any(name in str(part.get("type")) for name in MEDIA_TYPES)
        ):
            yield from list_strings([value for key, value in part.items() if key != "type"])


def check_control_tokens(input: Input, tokens: Sequence[str]) -> Iterator[Finding]:
    """Search the texts of `input` for `tokens`. An answer may have its own reasoning block."""
    values: list[tuple[str, object, bool]]
    if input.text is not None:
        values = [("the text", input.text, False)]
    else:
        values = [
            (f"messages[{index}]", item, item["role"] == "assistant") for index, item in enumerate(input.messages or ())
        ]
    for location, value, is_answer in (*values, *((name, value, False) for name, value in input.options.items())):
        text = "\n".join(list_strings(value))
        for token in tokens:
            if token in text and not (is_answer and REASONING_MARKER_PATTERN.match(token)):
                message = f"{location} contains a control token, which the model cannot tell from the template's"
                yield Finding(input, message, actual=token, cause="control-token")


class TemplateGrammar:
    """Which control token may follow which, inferred from the template's rendering of each shape of conversation."""

    def __init__(self, tokenizer: TokenizerUnderTest, control_tokens: Collection[str]) -> None:
        self._pattern = re.compile(f"({'|'.join(map(re.escape, sorted(control_tokens, reverse=True)))})")
        self._stop_pattern, self._special_tokens = get_stop_pattern(tokenizer), tokenizer.adapter.special_tokens
        self._transitions: set[tuple[str, bool, str]] = set()
        if not (sample := locate_sample_chat(tokenizer)):
            return
        (input, layout), template = sample, select_template(tokenizer, sample[0])
        rendered, turn, texts = layout.rendered, layout.turns[0], layout.text_spans
        header = REASONING_MARKER_PATTERN.split(rendered[texts[0].stop : turn.start])[0]
        self._answer_header = "".join(header.split()[-1:])
        self._user_header = rendered[turn.payload_end : texts[2].start].strip()
        self._has_final_stop = self._stop_pattern.search(rendered, texts[3].stop)
        self._delimiters = {"", *self._pattern.findall(REASONING_MARKER_PATTERN.sub("", rendered))}
        for shape in list_shapes(template):
            for chat in (shape.input, shape.prompt, input.with_options(**shape.input.without_options("tools").options)):
                for token, has_text, end in self._list_transitions(try_run_chat(tokenizer, chat).get("rendered", "")):
                    # A message may be empty, and a completion may end anywhere.
                    self._transitions.update(product([token], (False, has_text), (end, "")))
        self._tokens = {*self._pattern.findall(template.literal_text), *(token for token, *_ in self._transitions)}

    def _list_transitions(self, text: str) -> Iterator[tuple[str, bool, str]]:
        """Return each token after BOS, whether a text follows it, and the next token. The start and the end are ""."""
        pieces = self._pattern.split(re.sub(f"^({re.escape(self._special_tokens.get('bos', ''))})+", "", text))
        return zip(["", *pieces[1::2]], map(bool, map(str.strip, pieces[::2])), [*pieces[1::2], ""], strict=True)

    def find_injected_tokens(self, text: str, prompt_length: int) -> Iterator[str]:
        """Yield each control token of a prompt and its completion that the template would not render there."""
        prompt, completion = text[:prompt_length], text[prompt_length:].rstrip()
        is_rendered = self._transitions and self._answer_header in text
        text = re.sub(rf"(?:{self._stop_pattern.pattern})\s*\Z", "", text)
        for token, has_text, end in self._list_transitions(text):
            if end and not (is_rendered and end in self._tokens):
                if end in prompt or not REASONING_MARKER_PATTERN.match(end):
                    yield end
            elif is_rendered and {token, end} <= self._delimiters and (token, has_text, end) not in self._transitions:
                yield end or token
        # With tools, a completion may have several turns. Then the last is a whole answer.
        stops, index = list(self._stop_pattern.finditer(completion)), len(completion)
        while stops and not completion[stops[-1].end() : index].strip():
            index = stops.pop().start()
        if is_rendered and stops:
            turn, is_unfinished = completion[stops[-1].start() : index], self._has_final_stop and not completion[index:]
            is_question = turn.startswith(self._user_header) and self._answer_header not in turn
            has_text_header = self._answer_header and self._answer_header in turn
            if is_unfinished or is_question or not (has_text_header or self._pattern.search(turn, len(stops[-1][0]))):
                yield stops[-1][0]


def check_decoded_text(tokenizer: TokenizerUnderTest, text: str, ids: list[int], decoded: str) -> Iterator[Finding]:
    """Compare `text` with the decoding of its `ids`. Whitespace beside an added token and NFC change nothing."""
    expected, actual = (
        [piece.strip() for piece in tokenizer.reserved_tokens.pattern.split(unicodedata.normalize("NFC", value))]
        for value in (text, decoded)
    )
    unknown_id, unknown_text = tokenizer.tokens.unknown_id, tokenizer.tokens.unknown_text.strip()
    if unknown_id is not None and ids.count(unknown_id) > (text.count(unknown_text) if unknown_text else 0):
        cause, message = "unknown-token", "a part of the row encodes to the unknown token"
    elif list(filter(None, expected)) == list(filter(None, actual)):
        return
    elif remove_whitespace("".join(expected)) == remove_whitespace("".join(actual)):
        cause, message = "whitespace-changed", "encoding changes the row's whitespace"
    else:
        cause, message = "characters-changed", "encoding changes or removes characters of the row"
    start = max(find_first_mismatch(text, decoded) - _EXCERPT_LENGTH // 2, 0)
    excerpt = slice(start, start + _EXCERPT_LENGTH)
    yield Finding(Input(), message, text[excerpt], decoded[excerpt], cause=cause)
