"""Audit conversations, completions and preference pairs. A row that matches its skeleton is rendered once."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from tokconform.adapter_runtime import journal
from tokconform.adapter_runtime.errors import NotEvaluated, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.sequences import find_first_mismatch
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.chat_templates import select_template
from tokconform.properties.chat_clauses import REASONING_MARKER_PATTERN
from tokconform.properties.chat_masks import check_loss_mask
from tokconform.properties.chat_stop_tokens import check_stop_tokens
from tokconform.properties.chat_turns import describe_omitted_prompt, is_reasoning_prefill
from tokconform.properties.training import content
from tokconform.properties.training.checks import CONTENT, MASK, PREFIX, RowAudit, TrainingSequence, check_doubled_bos
from tokconform.reference_model.chat import get_prefix_input, get_stop_pattern, locate_turns, try_run_chat
from tokconform.reference_model.chat_content import find_defects
from tokconform.reference_model.chat_skeletons import (
    SpanAnchors,
    create_skeleton,
    locate_sample_chat,
    locate_token_spans,
    parse_skeleton,
)
from tokconform.reference_model.training_rows import Example

_MAX_CACHED_SKELETONS = 2000
_MAX_CHECKED_MESSAGES = 8
"""The checks of the mask and the stop tokens take quadratic time, so they get only the start of a skeleton."""
_MERGE_MESSAGE = "the end of the prompt merges with the answer, so its ids are not a prefix of the training ids"
type Findings = Iterator[tuple[str, Finding]]
"""Each finding with the id of its check."""


@dataclass(frozen=True)
class _Diagnosis:
    """What holds for the rows that have one skeleton."""

    anchors: SpanAnchors | None = None
    keeps_content: bool = False
    prefix_findings: Sequence[Finding] = ()
    mask_findings: Sequence[Finding] = ()
    prompt_options: Options = frozendict()
    """The switch with which the template's prompts match the answers, if its default does not."""


class ExampleAuditor:
    """`tokenizer` is a view from `get_text_renderer`."""

    def __init__(self, tokenizer: TokenizerUnderTest) -> None:
        self._tokenizer = tokenizer
        self._diagnose_skeleton = lru_cache(_MAX_CACHED_SKELETONS)(self._diagnose_skeleton)  # type: ignore[method-assign]
        self._check_masks = lru_cache(_MAX_CACHED_SKELETONS)(self._check_masks)  # type: ignore[method-assign]

    def audit_examples(self, examples: Sequence[tuple[Example, RowAudit]]) -> None:
        """Add the findings and the sequence of each example to its audit."""
        tokenizer, adapter = self._tokenizer, self._tokenizer.adapter
        chats = [example.input for example, _ in examples if example.input.is_chat]
        if chats and not (adapter.has_jinja_template and adapter.get_settings().get("chat_template")):
            raise NotEvaluated(
                "the rows are conversations, and the tokenizer has no Jinja chat template. "
                'Check the model\'s directory, or pass --arg "chat_template=$(cat chat.jinja)" or --column input_ids'
            )
        renderings = iter(adapter.render_chats(chats))
        rows = []
        for example, audit in examples:
            if (text := next(renderings) if example.input.is_chat else example.input.text) is None:
                audit.checks = set()
                audit.add_finding(CONTENT, content.describe_rejection(tokenizer, example.input))
            else:
                rows.append((example, audit, text))
        if not rows:
            return
        id_rows, decoded_texts = self._round_trip_texts([text for *_, text in rows])
        for index, ((example, audit, text), ids) in enumerate(zip(rows, id_rows, strict=True)):
            journal.record_heartbeat()
            audit.checks.add(PREFIX)
            audit.byte_count += len(text.encode())
            check_example = self._check_conversation if example.input.is_chat else self._check_completion
            findings = list(check_example(example, text, ids, audit.sequences))
            if decoded_texts and (decoded := decoded_texts[index]) != text:
                findings += ((CONTENT, item) for item in content.check_decoded_text(tokenizer, text, ids, decoded))
            for check, finding in findings:
                message = f"{example.side}: {finding.message}" if example.side else finding.message
                audit.add_finding(check, replace(finding, message=message))
            check_doubled_bos(tokenizer, audit.sequences[-1].ids, audit)

    def _round_trip_texts(self, texts: list[str]) -> tuple[list[list[int]], list[str] | None]:
        tokenizer = self._tokenizer
        with suppress(Unsupported):
            return tokenizer.adapter.round_trip_batch(texts)
        id_rows = tokenizer.encode_content_batch(texts)
        options = {"skip_special_tokens": False} if "skip_special_tokens" in tokenizer.adapter.decode_options else {}
        return id_rows, call_if_supported(lambda: tokenizer.decode_batch_without_cleanup(id_rows, **options))

    @cached_property
    def _control_tokens(self) -> dict[int, str]:
        """The special tokens, and the other added tokens that delimit the turns of a plain conversation."""
        tokens, sample = self._tokenizer.tokens, locate_sample_chat(self._tokenizer)
        text = sample[1].rendered if sample else ""
        return {
            id: token.content
            for id, token in tokens.added_tokens.items()
            if id in tokens.control_ids or (token.content in text and not REASONING_MARKER_PATTERN.match(token.content))
            if token.content.strip()
        }

    @cached_property
    def _grammar(self) -> content.TemplateGrammar:
        return content.TemplateGrammar(self._tokenizer, self._control_tokens.values())

    def _list_control_tokens(self, ids: list[int]) -> list[str]:
        return [self._control_tokens[id] for id in sorted(set(ids).intersection(self._control_tokens))]

    def _check_completion(
        self, example: Example, text: str, ids: list[int], sequences: list[TrainingSequence]
    ) -> Findings:
        """A trainer appends EOS to a completion that lacks it, and special tokens to a text that lacks BOS."""
        tokenizer, input, prompt = self._tokenizer, example.input, text[: example.prompt_length]
        prompt_ids, eos_id = tokenizer.encode_content(prompt), tokenizer.adapter.special_ids.get("eos")
        start = find_first_mismatch(prompt_ids, ids)
        if not example.has_implicit_prompt:
            if start < len(prompt_ids):
                yield PREFIX, Finding(input, _MERGE_MESSAGE, prompt_ids, ids, "ids", cause="prompt-ids-merge")
            if not get_stop_pattern(tokenizer).sub("", text[len(prompt) :]).strip():
                yield CONTENT, Finding(input, "the completion is empty", cause="empty-answer")
        if self._list_control_tokens(ids):
            tokens = self._grammar.find_injected_tokens(text, len(text if example.has_implicit_prompt else prompt))
            yield from ((CONTENT, finding) for finding in content.check_control_tokens(input, [*filter(None, tokens)]))
        if ids[:1] != [tokenizer.adapter.special_ids.get("bos")]:
            ids, start = tokenizer.template.add_special_tokens(ids), start + len(tokenizer.template.prefix)
        if eos_id is not None and ids[-1:] != [eos_id]:
            ids = [*ids, eos_id]
        spans = [range(start, len(ids))]
        sequences.append(TrainingSequence(ids, spans, spans))

    def _check_conversation(
        self, example: Example, rendered: str, ids: list[int], sequences: list[TrainingSequence]
    ) -> Findings:
        tokenizer, input, prompt_length = self._tokenizer, example.input, example.prompt_length
        skeleton, fields = create_skeleton(input)
        diagnosis = self._diagnose_skeleton(skeleton, prompt_length)
        findings = list(content.check_messages(input, rendered))
        findings += content.check_control_tokens(input, self._list_control_tokens(ids))
        is_plain = input.options.keys().isdisjoint(("tools", "documents"))
        if not (is_plain and diagnosis.keeps_content and content.has_texts_in_order(fields, rendered)):
            findings += content.check_rendered_content(tokenizer, input, rendered)
        yield from ((CONTENT, finding) for finding in findings)

        input = input.with_options(**diagnosis.prompt_options)
        spans = diagnosis.anchors.match_spans(ids) if diagnosis.anchors else None
        prefix_findings = diagnosis.prefix_findings if spans else self._check_prompts(input, prompt_length)
        spans = spans or locate_token_spans(tokenizer, input, ids)
        answers = {index: span for index, span in spans.turns.items() if index >= (prompt_length or 0)}
        trained = spans.trained
        if prompt_length is not None:
            trained = [range(span.start, len(ids)) for span in list(answers.values())[:1]]
        sequences.append(TrainingSequence(ids, trained, list(answers.values())))
        if not (answers and any(trained)):
            yield MASK, Finding(input, "the row has no answer, so no token is trained", cause="no-trained-token")
            return
        # A template may trim a text in the prompt and not in the chat.
        if any(field.subject != "call" and field.value != field.value.strip() for field in fields):
            prompt = get_prefix_input(input, max(answers) if prompt_length is None else min(answers), True)
            if not rendered.startswith(tokenizer.adapter.render_chats([prompt])[0] or ""):
                prefix_findings = self._check_prompts(input, prompt_length)
        yield from ((MASK, finding) for finding in diagnosis.mask_findings)
        yield from ((PREFIX, finding) for finding in prefix_findings)
        if not answers.keys().isdisjoint(spans.merged_turns):
            yield PREFIX, Finding(input, _MERGE_MESSAGE, cause="prompt-ids-merge")

    def _diagnose_skeleton(self, skeleton: str, prompt_length: int | None) -> _Diagnosis:
        tokenizer, input = self._tokenizer, parse_skeleton(skeleton)
        if not (rendered := try_run_chat(tokenizer, input).get("rendered")):  # the template validates the texts
            return _Diagnosis()
        ids = tokenizer.encode_content(rendered)
        spans, prefix_findings = locate_token_spans(tokenizer, input, ids), self._check_prompts(input, prompt_length)
        options: Options = {}
        if prompt_length is None and (prefix_findings or spans.merged_turns):
            # A trainer renders no prompt for a whole conversation, so a prompt with enable_thinking=false serves too.
            for name, values in select_template(tokenizer, input).switches.items():
                variant = input.with_options(**{name: False})
                is_equivalent = False in values and try_run_chat(tokenizer, variant).get("rendered") == rendered
                if is_equivalent and name not in input.options and not self._check_prompts(variant, None):
                    variant_spans = locate_token_spans(tokenizer, variant, ids)
                    if not variant_spans.merged_turns:
                        options, spans, prefix_findings = {name: False}, variant_spans, []
        message_count = max((index + 1 for index in spans.turns if index < _MAX_CHECKED_MESSAGES), default=0)
        mask_skeleton, _ = create_skeleton(get_prefix_input(input.with_options(**options), message_count))
        return _Diagnosis(
            SpanAnchors(tokenizer, ids, spans),
            not find_defects(tokenizer, input, rendered),
            prefix_findings,
            self._check_masks(mask_skeleton, prompt_length is None),
            options,
        )

    def _check_masks(self, skeleton: str, uses_generation_tags: bool) -> list[Finding]:
        input, findings = parse_skeleton(skeleton), list[Finding]()
        for check in (check_stop_tokens, check_loss_mask) if uses_generation_tags else (check_stop_tokens,):
            with suppress(Unsupported):
                if input.messages and try_run_chat(self._tokenizer, input):
                    findings += check(self._tokenizer, input)
        return [finding for finding in findings if finding.severity == "failed"]

    def _check_prompts(self, input: Input, prompt_length: int | None) -> list[Finding]:
        """Check the prompt of the completion, or else of the last turn, and the headers of the other answers."""
        layout = locate_turns(self._tokenizer, input)
        if not (turns := [turn for turn in layout.turns if turn.message_index >= (prompt_length or 0)]):
            return []
        turn = turns.pop(-1 if prompt_length is None else 0)
        prompt = try_run_chat(self._tokenizer, get_prefix_input(input, turn.message_index, True)).get("rendered", "")
        if not layout.rendered.startswith(prompt):
            message = "the answer changes the rendering of its prompt, which is then not a prefix of the training text"
            finding = Finding(input, message, prompt, layout.rendered, "rendered", cause="turn")
            if turn.omitted_prompt:
                finding = replace(describe_omitted_prompt(finding, layout, turn), severity="failed", former_causes=())
            return [finding]
        if any(other.omitted_prompt and not is_reasoning_prefill(layout, other) for other in turns):
            return [Finding(input, "an earlier answer does not begin with its prompt", cause="earlier-header")]
        return []
