"""Compare two tokenizers on every shape of conversation, and report each difference on the simplest one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.comparison.chat_differences import RenderingPair, explain_conversation, list_chat_templates
from tokconform.comparison.pair import Pair
from tokconform.comparison.workload import PairWorkload
from tokconform.generators.call_results import cache_by_owner
from tokconform.generators.chat_templates import ChatTemplate
from tokconform.generators.conversations import Shape, adapt_input, list_shapes
from tokconform.properties.comparisons.output_pairs import compare_output
from tokconform.properties.registry import assume

_ACTION = "applies the chat template"
_USAGES = ("plain", "simplest", "less-common")


def mark_as_uncommon(pair: Pair, finding: Finding, affects: str) -> Finding:
    """Return `finding` as a warning, unless the template was edited, which fails on any conversation or on none."""
    if pair.is_same_library and pair.template_differences:
        return finding
    return replace(finding, severity="warned", affects=affects)


def is_accepted_only_by_other_engine(pair: Pair, renderings: RenderingPair) -> bool:
    """Return whether the reference rejects the conversation, so that it cannot have been trained on."""
    return not pair.is_same_library and renderings.texts[0] is None


def report_unexplained_difference(
    pair: Pair, renderings: RenderingPair, includes_encoding: bool = False
) -> Iterator[Finding]:
    """Yield at most one finding. Ids that `same-ids` would report count only with `includes_encoding`."""
    input, old, new = renderings.input, renderings.old, renderings.new
    if not (isinstance(old, dict) and isinstance(new, dict)):
        yield from pair.compare_exceptions(input, old, new)
    elif renderings.edits:
        old_text, new_text = renderings.aligned_texts
        yield from compare_output(pair, input, "rendered", old_text, new_text, _ACTION)
    elif old["rendered"] == new["rendered"] and "ids" in old and "ids" in new:
        for finding in compare_output(pair, input, "ids", old["ids"], new["ids"], _ACTION):
            if pair.has_same_tokens(pair.encode_texts([old["rendered"]])[0]):
                yield finding
            elif includes_encoding and pair.allowed_ids.isdisjoint(new["ids"]):
                message = f"it renders the same text as {pair.old_name}, and encodes it to other ids"
                yield replace(finding, message=message, cause="encoding")


def _list_inputs(template: ChatTemplate, shape: Shape) -> list[Input]:
    """Return the training input and the prompt, and a prompt for the next turn, since a server renders only prompts."""
    if shape.usage == "plain":
        return [shape.input, shape.prompt]
    messages = list(shape.input.messages or ())
    next_message = {"role": "user", "content": "Thank you."}
    for call in messages[-1].get("tool_calls") or ():
        next_message = {"role": "tool", "name": call["function"]["name"], "content": "Done"}
        if "id" in call:
            next_message["tool_call_id"] = call["id"]
    messages += adapt_input(template, Input(messages=[next_message])).messages or ()
    return [shape.input, shape.prompt, shape.prompt.with_fields(messages=messages)]


@dataclass
class ShapeComparison:
    inputs: list[Input] = field(default_factory=list)
    outcomes: dict[str, list[Finding] | Unsupported] = field(default_factory=dict)
    """By the `repr` of each input. A cause occurs only once."""
    has_differences: bool = False
    _causes: set[str] = field(default_factory=set)
    _symptoms: set[tuple[str, str]] = field(default_factory=set)
    """The edits and the error messages of the unexplained differences."""
    _kinds_by_shape: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    """The kinds of unexplained difference of a shape and of its bases, by template name and shape name."""

    def add_shape(self, pair: Pair, template: ChatTemplate, shape: Shape) -> None:
        kinds = self._kinds_by_shape.setdefault((template.name, shape.name), set())
        for base in (shape.base, "system", "special-characters", "parts" if shape.has_parts else ""):
            kinds |= self._kinds_by_shape.get((template.name, base), set())
        for input in _list_inputs(template, shape):
            if repr(input) not in self.outcomes:
                self.inputs.append(input)
                try:
                    self.outcomes[repr(input)] = list(self._find_new_causes(pair, template, shape, input, kinds))
                except Unsupported as error:
                    self.outcomes[repr(input)] = Unsupported(str(error))

    def _find_new_causes(
        self, pair: Pair, template: ChatTemplate, shape: Shape, input: Input, known_kinds: set[str]
    ) -> Iterator[Finding]:
        findings, renderings = explain_conversation(pair, input)
        is_lenient_engine = is_accepted_only_by_other_engine(pair, renderings)
        self.has_differences |= bool(findings)
        for finding in report_unexplained_difference(pair, renderings, not pair.is_same_library):
            symptoms = renderings.edits or [("", finding.message)]
            is_known = finding.kind in known_kinds or self._symptoms.issuperset(symptoms)
            self.has_differences = True
            self._symptoms.update(symptoms)
            known_kinds.add(finding.kind)
            if finding.cause:
                findings.append(finding)
            elif not is_known and (shape.usage != "plain" or is_lenient_engine):  # else check_same_chat shrinks it
                cause = f"{finding.kind}:{shape.name}"
                if template.name != "default":
                    cause += f":{template.name}"
                # A stored known failure may name the necessary options instead of the shape.
                globs = [f"{finding.kind}:*{name}*" for name in {"add_generation_prompt": True, **input.options}]
                findings.append(replace(finding, cause=cause, former_cause_globs=(finding.kind, *globs)))
        for finding in findings:
            if finding.cause not in self._causes:
                self._causes.add(finding.cause)
                if shape.usage == "less-common" or is_lenient_engine or not shape.is_claimed_by(template):
                    finding = mark_as_uncommon(pair, finding, f"conversations of the shape {shape.name}")
                yield finding


@cache_by_owner
def compare_shapes(pair: Pair) -> ShapeComparison:
    """Compare the shapes that either template claims, or every shape if neither template can be read."""
    cases = [
        (template, shape)
        for template in list_chat_templates(pair) or [ChatTemplate("")]
        for shape in list_shapes(template)
        if shape.is_claimed_by(template) or not template.source
    ]
    comparison = ShapeComparison()
    for template, shape in sorted(cases, key=lambda case: _USAGES.index(case[1].usage)):
        comparison.add_shape(pair, template, shape)
    return comparison


def list_shape_inputs(workload: PairWorkload) -> list[Input]:
    return compare_shapes(workload.pair).inputs


def check_same_shapes(pair: Pair, input: Input) -> Iterator[Finding]:
    outcomes = compare_shapes(pair).outcomes
    assume(repr(input) in outcomes)
    if isinstance(outcome := outcomes[repr(input)], Unsupported):
        raise Unsupported(str(outcome))
    yield from outcome
