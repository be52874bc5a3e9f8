"""Audit what the trainer of a causal language model receives: `input_ids`, with labels or masks."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, compress, pairwise
from typing import Any

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import remove_whitespace
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.generators.chat_templates import select_template
from tokconform.properties.chat_clauses import REASONING_MARKER_PATTERN
from tokconform.properties.training.checks import IDS, MASK, PROMPTS, RowAudit, TrainingSequence, check_doubled_bos
from tokconform.reference_model.chat import (
    MARKER_PATTERN,
    find_common_prefix_end,
    get_prefix_input,
    get_stop_ids,
    try_run_chat,
)
from tokconform.reference_model.chat_skeletons import locate_sample_chat, locate_token_spans
from tokconform.reference_model.training_rows import IGNORED_LABEL, LOSS_COLUMNS, parse_columns, split_packed_row

_MESSAGES = {
    "labels-shifted": (IDS, "the labels are shifted against input_ids. The model shifts them itself"),
    "labels-differ": (IDS, "a label is neither its token's id nor -100"),
    "padding-trained": (MASK, "padding is trained"),
    "no-trained-token": (MASK, "no token is trained"),
    "mask-shifted": (MASK, "the loss mask is shifted by one token"),
    "answer-partly-trained": (MASK, "the loss mask omits the end of a trained answer"),
    "stop-token-not-trained": (
        MASK,
        "the token that ends an answer is not trained, so the model never learns to stop. "
        "A collator that masks by pad_token_id does that if the stop token is the pad token",
    ),
    "stop-token-missing": (MASK, "a trained answer has no stop token: it is truncated, or none was appended"),
    "prompt-trained": (PROMPTS, "a part of a prompt is trained"),
    "every-token-trained": (PROMPTS, f"the prompts are trained too. If that is intended, pass --skip {PROMPTS}"),
}


@dataclass(frozen=True)
class _Headers:
    pattern: re.Pattern[str]
    """Matches the header of an answer, as group 1, or of a user's turn, in a text without whitespace."""
    prompt_endings: set[tuple[int, ...]]
    """The ids that a prompt may have after that header: whitespace, and perhaps a reasoning block."""
    has_final_stop: bool


class TokenAuditor:
    def __init__(self, tokenizer: TokenizerUnderTest) -> None:
        self._tokenizer = tokenizer
        self.stop_ids = frozenset[int]().union(*get_stop_ids(tokenizer).values())
        special_ids = tokenizer.adapter.special_ids
        self._pad_id = special_ids.get("pad", special_ids.get("eos"))  # as trainers do
        self._decode_token = cache(self._decode_token)  # type: ignore[method-assign]

    def _decode_token(self, id: int) -> str:
        """Return the text of `id` without whitespace, which a decoder may add or remove around one token."""
        if token := self._tokenizer.tokens.added_tokens.get(id):
            return remove_whitespace(token.content)
        return remove_whitespace(self._tokenizer.decode_without_cleanup([id]))

    @cached_property
    def _has_encoder(self) -> bool:
        """Whether each text ends with a special token, as for BERT or T5. A causal model that adds EOS has BOS."""
        special_ids = self._tokenizer.adapter.special_ids
        has_encoder_roles = "sep" in special_ids or "bos" not in special_ids
        return has_encoder_roles and bool(self._tokenizer.template.suffix) and not self._headers

    @cached_property
    def _vocabulary_size(self) -> int:
        return max(self._tokenizer.adapter.pieces) + 1

    @cached_property
    def _headers(self) -> _Headers | None:
        tokenizer = self._tokenizer
        if not (sample := locate_sample_chat(tokenizer)):
            return None
        input, layout = sample
        rendered, turn, history = layout.rendered, layout.turns[0], try_run_chat(tokenizer, get_prefix_input(input, 1))
        history_end = max(find_common_prefix_end(rendered, 0, history.get("rendered", "")), layout.text_spans[0].stop)

        def get_header(start: int, end: int) -> str:
            """Return `rendered[start:end]`. If that is blank, the header is the marker that ends the previous turn."""
            header = REASONING_MARKER_PATTERN.split(rendered[start:end])[0].strip()
            return remove_whitespace(header or "".join(MARKER_PATTERN.findall(rendered[:start])[-1:]))

        headers = get_header(history_end, turn.start), get_header(turn.end, layout.text_spans[2].start)
        ids = tokenizer.encode_content(rendered)
        spans = locate_token_spans(tokenizer, input, ids)
        if not (all(headers) and spans.trained):
            return None
        prompt = get_prefix_input(input, 3, add_generation_prompt=True)
        switches = select_template(tokenizer, input).switches
        variants = [prompt, *(prompt.with_options(**{name: value}) for name in switches for value in switches[name])]
        prompts = tokenizer.encode_content_batch(
            [try_run_chat(tokenizer, item).get("rendered", "") for item in variants]
        )
        prompts += [ids[: span.start] for span in (*spans.turns.values(), *spans.trained)]
        endings = set()
        for prompt_ids in prompts:
            texts = list(map(self._decode_token, prompt_ids))
            header_end = "".join(texts).rfind(headers[0]) + len(headers[0])
            endings.add(tuple(prompt_ids[bisect_left(list(accumulate(map(len, texts))), header_end) + 1 :]))
        pattern = re.compile("({})|{}".format(*map(re.escape, headers)))
        return _Headers(pattern, endings, ids[spans.turns[3].stop - 1] in self.stop_ids)

    def remove_noncausal_labels(self, row: Mapping[str, Any], is_classifier: bool, audit: RowAudit) -> dict[str, Any]:
        """Return `row`, without its labels and masks unless they are those of a causal language model."""
        if not (is_classifier or self._has_encoder):
            return dict(row)
        if not is_classifier and any(map(row.get, LOSS_COLUMNS)):
            finding = Finding(Input(), "the model has an encoder, so only input_ids are audited", severity="warned")
            audit.add_finding(IDS, replace(finding, cause="labels-not-audited", affects="training with wrong labels"))
        audit.checks.discard(MASK)
        return {**row, **dict.fromkeys(LOSS_COLUMNS)}

    def audit_row(self, row: Mapping[str, Any], blocks: dict[str, int], limit: int | None, audit: RowAudit) -> None:
        """Audit one row. `blocks` is from `infer_blocks`, and `limit` is the length at which the trainer truncates."""
        columns = parse_columns(row)
        ids, labels = columns["input_ids"], columns.get("labels")
        all_ids = [*ids, *(label for label in labels or () if label != IGNORED_LABEL)]
        if min(all_ids) < 0 or max(all_ids) >= self._vocabulary_size:
            message = f"an id or a label is outside the vocabulary, which has {self._vocabulary_size:,} ids"
            audit.add_failure(IDS, "id-outside-vocabulary", message)
            return
        trained, has_mask = bytes(columns["trained"]), not columns.keys().isdisjoint(LOSS_COLUMNS)
        start, end = self._strip_padding(ids, columns["attention_mask"], trained)
        causes = ["padding-trained"] if self._has_trained_padding(ids, trained, start, end) else []
        has_stop_padding = end < len(ids) and ids[end] in self.stop_ids
        # A stop token that is attended but untrained ends a document, so the row is not the remainder of a stream.
        is_stream = blocks["is_stream"] and not (has_stop_padding and columns["attention_mask"][end])
        for span in split_packed_row(columns, start, end):
            segment = _Segment(ids[span], trained[span], self.stop_ids, causes)
            is_block = len(segment.ids) == blocks["length"] or is_stream
            check_doubled_bos(self._tokenizer, segment.ids, audit)
            spans = [range(*run.span()) for run in re.finditer(b"\1+", segment.trained)]
            audit.sequences.append(TrainingSequence(segment.ids, spans, spans))
            if self._headers and segment.check_turns(self._headers, list(map(self._decode_token, segment.ids))):
                audit.checks.update([PROMPTS] if has_mask else [])
            # A document has no prompt, and may be cut at a fixed length.
            elif segment.trained.startswith(b"\0\0") or not (is_block or len(segment.ids) == limit):
                segment.check_final_token()
            segment.check_stop_tokens()
            if is_block and blocks["is_wrapped"]:
                continue
            if 1 not in trained:
                causes.append("no-trained-token")
            if segment.is_unfinished:
                is_stop_masked = span.stop == end and has_stop_padding
                causes.append("stop-token-not-trained" if is_stop_masked else "stop-token-missing")
        # These make the others meaningless.
        if cause := _classify_labels(ids, labels or ids) or ("mask-shifted" if "mask-shifted" in causes else ""):
            causes = [cause]
        for cause in causes:
            check, message = _MESSAGES[cause]
            if check in audit.checks:
                audit.add_failure(check, cause, message)

    def _strip_padding(self, ids: list[int], attention_mask: list[int], trained: bytes) -> tuple[int, int]:
        """Return the start and the end of the tokens that are not padding. The pad token may be a stop token."""
        pad_id, bos_id, start, end = self._pad_id, self._tokenizer.adapter.special_ids.get("bos"), 0, len(ids)
        while start < end and (not attention_mask[end - 1] or ids[end - 1] == pad_id):
            end -= 1
        if pad_id in self.stop_ids and end < len(ids) and attention_mask[end] and trained[end]:
            end += 1
        while start < end and (not attention_mask[start] or ids[start] == pad_id != bos_id):
            start += 1
        is_end_of_example = start == 1 and attention_mask[0] and pad_id in self.stop_ids
        return 0 if is_end_of_example else start, end

    def _has_trained_padding(self, ids: list[int], trained: bytes, start: int, end: int) -> bool:
        special_ids = self._tokenizer.adapter.special_ids
        has_other_role = self._pad_id in (*self.stop_ids, special_ids.get("unk"), special_ids.get("bos"))
        return 1 in trained[:start] + trained[end:] or (
            not has_other_role and self._pad_id in set(compress(ids, trained))
        )


@dataclass
class _Segment:
    """One example of a row that may be packed. The checks append to `causes`."""

    ids: list[int]
    trained: bytes
    stop_ids: frozenset[int]
    causes: list[str]
    is_unfinished: bool = False
    texts: Sequence[str] = ()

    def check_final_token(self) -> None:
        """Check an example that is not a conversation."""
        has_no_stop = bool(self.stop_ids) and self.stop_ids.isdisjoint(self.ids[1:] or self.ids)
        self.is_unfinished = has_no_stop and self.trained.endswith(b"\1")

    def check_stop_tokens(self) -> None:
        """Check each stop token that follows a trained text. The mask of a turn may include the newline after it."""
        for match in re.finditer(b"\1\0", self.trained):
            index = match.start()
            is_text = self.ids[index] not in self.stop_ids and (not self.texts or self.texts[index])
            if is_text and self.ids[index + 1] in self.stop_ids:
                self.causes.append("stop-token-not-trained")

    def check_turns(self, headers: _Headers, texts: Sequence[str]) -> bool:
        """Check the prompts and answers, and return whether there are any. `texts` are the decoded tokens."""
        ends = list(accumulate(map(len, texts)))
        if not (matches := list(headers.pattern.finditer("".join(texts)))):
            return False
        self.texts, trained = texts, self.trained
        headers_by_start: dict[int, re.Match[str]] = {}
        for match in matches:
            start, previous = bisect_right(ends, match.start()), next(reversed(headers_by_start.items()), None)
            # A model with several channels generates the header of each after the first.
            if not (
                match[1] and previous and previous[1][1] and self.stop_ids.isdisjoint(self.ids[previous[0] : start])
            ):
                headers_by_start[start] = match
        for start, limit in pairwise([*headers_by_start, len(texts)]):
            match, prompt_end = headers_by_start[start], limit
            if match[1]:
                prompt_end = bisect_left(ends, match.end()) + 1
                self._check_answer(prompt_end, limit, headers)
            if self.ids[start] in self.stop_ids:  # some models stop at the next header
                start += 1
            if any(compress(texts[start:prompt_end], trained[start:prompt_end])):
                self.causes.append("prompt-trained" if 0 in trained[1:] else "every-token-trained")
        return True

    def _check_answer(self, start: int, limit: int, headers: _Headers) -> None:
        """Check the answer between the headers at `start` and `limit`. An answer need not be trained."""
        trained, indexes = self.trained, range(start, min(limit + 1, len(self.ids)))
        stop = next((index for index in indexes if self.ids[index] in self.stop_ids), None)
        if (first := trained.find(1, start, limit if stop is None else stop + 1)) < 0:
            return
        endings, untrained = headers.prompt_endings, tuple(self.ids[start:first])
        if untrained in endings:
            is_early, is_late = trained[max(start - 2, 0) : start] == b"\0\1", False
        else:
            is_early, is_late = (*untrained, self.ids[first]) in endings, untrained[:-1] in endings
        if (is_early and not trained[limit - 1]) or (is_late and self.texts[first - 1]):
            self.causes.append("mask-shifted")
        elif stop is not None and not trained[stop]:
            self.causes.append("stop-token-not-trained" if trained[stop - 1] else "answer-partly-trained")
        elif stop is None and limit == len(self.ids) and headers.has_final_stop:
            self.is_unfinished = True


def _classify_labels(ids: list[int], labels: list[int]) -> str:
    """Return the cause of a finding if a label is not its token's id."""
    indexes = [index for index, label in enumerate(labels) if label != IGNORED_LABEL]
    if all(labels[index] == ids[index] for index in indexes):
        return ""
    inner_indexes = [index for index in indexes if 0 < index < len(ids) - 1]
    is_shifted = any(all(labels[index] == ids[index + shift] for index in inner_indexes) for shift in (1, -1))
    return "labels-shifted" if inner_indexes and is_shifted else "labels-differ"
