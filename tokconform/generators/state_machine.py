"""The Hypothesis state machine. It emits steps, which run later, so that every failure has the same shrinker."""

from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, precondition, rule

from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.step_types import (
    AddManyTokens,
    Assign,
    CallMethod,
    Copy,
    CopyKind,
    InterleaveStreams,
    SelectPrevious,
    Step,
)
from tokconform.generators.engine import run_state_machine
from tokconform.generators.step_sequences import (
    CALL_OPTIONS,
    COPY_KINDS,
    StepCatalog,
    create_failing_call,
    list_chat_steps,
    list_decode_steps,
    list_encode_steps,
    list_near_duplicates,
)
from tokconform.generators.text_strategy import build_text_strategy

_STEP_COUNT = 12


def _is_mutable(machine: TokenizerMachine) -> bool:
    return machine.is_mutable


class TokenizerMachine(RuleBasedStateMachine):
    """Appends its steps to `steps`. Unless `is_mutable`, they are all calls."""

    texts: Bundle[str] = Bundle("texts")

    def __init__(self, catalog: StepCatalog, steps: list[Step], is_mutable: bool) -> None:
        super().__init__()
        self.catalog, self.steps, self.is_mutable = catalog, steps, is_mutable
        self._pools = catalog.workload.pools

    @rule(target=texts, data=st.data())
    def encode_new_text(self, data: st.DataObject) -> str:
        text = data.draw(build_text_strategy(self._pools))
        self.steps.append(Input(text))
        return text

    @rule(target=texts, text=texts, data=st.data())
    def encode_near_duplicate(self, text: str, data: st.DataObject) -> str:
        duplicate = data.draw(st.sampled_from(list_near_duplicates(text)))
        self.steps.append(Input(duplicate))
        return duplicate

    @rule(text=texts, data=st.data())
    def call_with_options(self, text: str, data: st.DataObject) -> None:
        options = data.draw(st.sampled_from(CALL_OPTIONS))
        calls = [*list_encode_steps(text, options), create_failing_call(text, options)]
        self.steps.append(data.draw(st.sampled_from(calls)))

    @rule(text=texts, data=st.data())
    def call_other_method(self, text: str, data: st.DataObject) -> None:
        calls = [CallMethod("tokenize", [text]), CallMethod("token_to_id", [text]), *list_chat_steps(text)]
        self.steps.append(data.draw(st.sampled_from(calls)))

    @precondition(lambda machine: bool(machine._pools.ids))
    @rule(data=st.data())
    def decode_ids(self, data: st.DataObject) -> None:
        indices = data.draw(st.lists(st.integers(0, len(self._pools.ids) - 1), min_size=2, max_size=5))
        ids = [self._pools.ids[index] for index in indices]
        self.steps.append(data.draw(st.sampled_from([*list_decode_steps(ids), InterleaveStreams([ids, ids[::-1]])])))

    @precondition(lambda machine: machine.is_mutable and bool(machine.catalog.assignments))
    @rule(data=st.data())
    def assign_setting(self, data: st.DataObject) -> None:
        assignment: Assign = data.draw(st.sampled_from(self.catalog.assignments))
        is_assigned = self.steps.count(assignment) > self.steps.count(self.catalog.create_reversal(assignment))
        self.steps.append(self.catalog.create_reversal(assignment) if is_assigned else assignment)

    @precondition(_is_mutable)
    @rule(data=st.data())
    def add_tokens(self, data: st.DataObject) -> None:
        self.steps.append(data.draw(st.sampled_from([*self.catalog.additions[:-1], AddManyTokens(3)])))

    @precondition(_is_mutable)
    @rule(kind=st.sampled_from(COPY_KINDS))
    def copy_instance(self, kind: CopyKind) -> None:
        self.steps.append(Copy(kind))

    @precondition(lambda machine: machine.is_mutable and not machine.steps)
    @rule(data=st.data())
    def load_instance(self, data: st.DataObject) -> None:
        self.steps.append(data.draw(st.sampled_from(self.catalog.loads)))

    @precondition(lambda machine: bool(machine.steps) and isinstance(machine.steps[-1], Copy))
    @rule()
    def select_source(self) -> None:
        self.steps.append(SelectPrevious())


def generate_walks(catalog: StepCatalog, count: int, is_mutable: bool) -> list[list[Step]]:
    """Return the steps of up to `count` runs of the machine."""
    walks: list[list[Step]] = []

    def create_machine() -> TokenizerMachine:
        walks.append([])
        return TokenizerMachine(catalog, walks[-1], is_mutable)

    run_state_machine(create_machine, count, _STEP_COUNT, f"{catalog.workload.seed} state machine {is_mutable}")
    return [steps for steps in walks if steps]
