"""The requests that the supervisor sends to a worker, and the events with which the worker responds."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.check_requirements import CheckRequirements
from tokconform.results import Result, TokenizerDescription
from tokconform.runner.settings import Settings
from tokconform.suite.model import Suite
lazy from tokconform.corpus.chunks import Chunk
lazy from tokconform.corpus.statistics import CorpusTotals
lazy from tokconform.runner.session import Session

type Request = RunChecks | ReplayInputs | EvaluateChunk | CallFunction
type Event = (
    ChecksPlanned
    | ChecksCompleted
    | ChecksOmitted
    | LoadFailed
    | TokenizersDescribed
    | ChunkEvaluated
    | FunctionReturned
    | RequestFinished
    | RequestFailed
)

# `dataclass` evaluates annotations, which would resolve the lazy imports. It does not evaluate an alias.
type _Chunk = Chunk
type _CorpusTotals = CorpusTotals
type _WorkerFunction = Callable[[Suite, Session], object]


@dataclass(frozen=True)
class Task:
    """One shard of a suite's checks, by default all of them. Every request refers to a task."""

    suite: Suite
    settings: Settings
    shard_index: int = 0
    shard_count: int = 1
    """The number of tasks among which the properties are divided."""
    first_case_index: int = 0
    case_names: Sequence[str] = ()
    """The names of all cases of the original suite, of which `suite` may contain a subset."""
    crashes: Mapping[str, Sequence[Finding]] = field(default_factory=dict)
    """The crashes of earlier workers, by check name. The worker skips their inputs."""


@dataclass(frozen=True)
class RunChecks:
    """Run the checks of `task`, except those at `completed_indexes`."""

    task: Task
    completed_indexes: Collection[int] = ()
    abandoned_indexes: Collection[int] = ()
    """The checks that are not rerun: their results contain only their crashes."""
    hang_count: int = 0


@dataclass(frozen=True)
class ReplayInputs:
    """Evaluate the property at `check_index` on `inputs` one at a time, to find the first that crashes the worker."""

    task: Task
    check_index: int
    inputs: Sequence[Input]


@dataclass(frozen=True)
class EvaluateChunk:
    """Evaluate the properties of `task` that take texts on the rows of `chunk`."""

    task: Task
    chunk: _Chunk
    abandoned_indexes: Collection[int] = ()
    """Either none or all of the checks: those that only report the crashes of earlier workers."""


@dataclass(frozen=True)
class CallFunction:
    """Call `function` with the suite of `task` and the worker's session."""

    task: Task
    function: _WorkerFunction


@dataclass(frozen=True)
class ChecksPlanned:
    """The first event of every request except `CallFunction`."""

    names: Mapping[int, str]
    """The names of the task's checks, by their index among the checks of the original suite."""
    requirements: Mapping[str, CheckRequirements]
    """The requirements of the task's properties, by id."""


@dataclass(frozen=True)
class ChecksCompleted:
    """The results of some of the planned checks, by check index."""

    results: Mapping[int, Result]


@dataclass(frozen=True)
class ChecksOmitted:
    """The tokenizer has hung so often that only the checks with a crash get a result."""


@dataclass(frozen=True)
class LoadFailed:
    """The tokenizer or its reference could not be loaded."""

    reason: str


@dataclass(frozen=True)
class TokenizersDescribed:
    """The descriptions of the tokenizer and of its reference, sent after the last result."""

    descriptions: Sequence[TokenizerDescription]
    seed: int
    """The seed of the generated inputs, which a Hypothesis profile in the worker may have chosen."""


@dataclass(frozen=True)
class ChunkEvaluated:
    """The response to `EvaluateChunk`."""

    totals: _CorpusTotals


@dataclass(frozen=True)
class FunctionReturned:
    """The response to `CallFunction`."""

    value: object


@dataclass(frozen=True)
class RequestFinished:
    """The last event of a request that raised no exception."""


@dataclass(frozen=True)
class RequestFailed:
    """The last event of a request that raised `error`."""

    error: TokconformError
