"""Define and register properties. A property's functions yield findings; the runner generates and shrinks inputs."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tokconform.adapter_runtime.errors import NotEvaluated, Unsupported, describe_error
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.adapter_runtime.user_code import find_registering_files
from tokconform.check_requirements import DEFAULT_REQUIREMENTS, CheckRequirements
from tokconform.generators.drawing import Draw
from tokconform.generators.workload import Workload
lazy from tokconform.source import Source

type ClauseFunction = Callable[[Any, Any], Iterable[Finding] | None]

ALL_DISCARDED_REASON = "none of the inputs applies to this tokenizer"
STRATEGY_HINT = "Pass a Hypothesis strategy as strategy=."


@dataclass(frozen=True)
class Clause:
    """One test function of a property, and the source of its inputs.

    With `draw` or `inputs`, `function` takes one `Input`, and with `strategy` one value. Otherwise it takes `Samples`.
    """

    function: ClauseFunction
    bulk: bool | Callable[[TokenizerUnderTest], bool] = True
    """Whether `function` receives every generated text, or only the sample of about 2,000."""
    draw: Callable[[Draw], Input] | None = None
    seed_key: str = ""
    """Mixed into the seed of `draw`, so changing it changes the inputs. The default is the name of `function`."""
    share: float = 1
    """The number of drawn inputs, as a fraction of the default number."""
    inputs: Callable[[Any], Iterable[Input]] | None = None
    """Takes the `Workload`, which for a comparison is a `PairWorkload`."""
    strategy: Any = None
    """A Hypothesis strategy, or a function from the tokenizer to one."""
    takes: tuple[str, ...] = ()
    """Fields of `Input`. An input applies only if at least one of them is set."""
    shrinks: bool = True
    copies: bool = False
    """Whether `function` copies or saves the tokenizer."""
    uses_corpus_extremes: bool = False
    """Whether `diff --corpus` replaces `inputs` with the shortest and the longest text of each chunk."""
    is_replaced_by_corpus: bool = False
    """Whether `--corpus` omits the clause, because its inputs are generated plain texts."""
    takes_adapter: bool = False
    """Whether `function` receives the public `Adapter`, as a user's does, instead of the `TokenizerUnderTest`."""

    @property
    def takes_samples(self) -> bool:
        return self.draw is None and self.inputs is None and self.strategy is None

    def call_function(self, tokenizer: TokenizerUnderTest, argument: Any) -> Iterable[Finding] | None:
        if self.strategy is not None:
            raise InputDiscarded("the property takes only the values of its strategy")
        if not self.takes_adapter:
            return self.function(tokenizer, argument)
        try:
            return_value = self.function(tokenizer.adapter, argument)
            return list(return_value) if isinstance(return_value, Iterator) else return_value
        except Exception as error:
            class_names = [cls.__name__ for cls in type(error).__mro__]  # it may be a proxy for a remote exception
            if "UnsatisfiedAssumption" in class_names:
                raise InputDiscarded(ALL_DISCARDED_REASON) from None
            if "HypothesisException" in class_names:
                raise NotEvaluated(f"{self.function.__name__} raised {describe_error(error)}") from None
            raise


def _create_clause(function: ClauseFunction, options: Mapping[str, Any]) -> Clause:
    clause = Clause(function, takes_adapter=not function.__module__.startswith("tokconform."), **options)
    for name, source in (("draw", clause.draw), ("inputs", clause.inputs)):
        if source is not None and not callable(source):
            raise TypeError(f"{name}= takes a function, and got a {type(source).__name__}. {STRATEGY_HINT}")
    if clause.strategy is not None and (clause.draw or clause.inputs):
        raise TypeError("strategy= cannot be combined with draw= or inputs=. Add another function with `also`.")
    return clause


@dataclass(frozen=True)
class Property:
    id: str
    promise: str
    """The invariant, in one sentence."""
    hazard: bool = False
    """Whether its findings are warnings: the library works as designed, but the behaviour can still harm users."""
    clauses: list[Clause] = field(default_factory=list)
    affects: str = ""
    """The default of `Finding.affects` for its warnings."""
    get_origin: Callable[[TokenizerUnderTest], str] | None = None
    """Returns the default of `Finding.origin`: the file and key responsible for its findings."""
    deselected_by: str = ""
    """The option or suite key that excludes it from the run, if it is a placeholder in a plan."""
    requirements: CheckRequirements = DEFAULT_REQUIREMENTS
    reference: Source | None = None
    """The reference tokenizer of a comparison, whose functions take the `Pair` in place of the tokenizer."""

    def annotate_finding(self, finding: Finding, tokenizer: TokenizerUnderTest) -> Finding:
        """Return `finding` with this property's defaults for `origin`, `severity` and `affects`."""
        origin = finding.origin or (self.get_origin(tokenizer) if self.get_origin else "")
        if self.hazard or finding.severity == "warned":
            affects = "" if finding.cause.startswith("raises-") else finding.affects or self.affects
            return replace(finding, severity="warned", affects=affects, origin=origin)
        return replace(finding, origin=origin)

    def also(self, **clause_options: Any) -> Callable[[ClauseFunction], ClauseFunction]:
        """Return a decorator that adds a function to this property. `clause_options` are fields of `Clause`."""

        def add_clause(function: ClauseFunction) -> ClauseFunction:
            self.clauses.append(_create_clause(function, clause_options))
            return function

        return add_clause


PROPERTIES: dict[str, Property] = {}
"""The global properties, the most diagnostic first. Those that a suite's own code registers are not included."""


@dataclass(frozen=True)
class Registration:
    property: Property
    files: frozenset[str]
    """The file that registered `property`, and the user's files that were importing or calling that file."""


REGISTRATIONS: dict[tuple[str, tuple[str, str]], Registration] = {}
"""Every property that is not built in, keyed by its id and the location of its function."""

LISTENERS: list[Callable[[Property], None]] = []
"""Callbacks that receive each newly registered property."""


def register_property(
    id: str,
    *,
    hazard: bool = False,
    affects: str = "",
    get_origin: Callable[[TokenizerUnderTest], str] | None = None,
    requirements: CheckRequirements = DEFAULT_REQUIREMENTS,
    **clause_options: Any,
) -> Callable[[ClauseFunction], Property]:
    """Return a decorator that registers a function as a property.

    The first line of the function's docstring becomes `Property.promise`. `clause_options` are fields of `Clause`.
    """
    if not isinstance(id, str) or not re.fullmatch(r"[a-z0-9]+([-_][a-z0-9]+)*", id):
        raise ValueError(f"a property's id is lowercase words with hyphens, unlike {id!r}")

    def register_function(function: ClauseFunction) -> Property:
        location = _get_definition_location(function)
        if id in PROPERTIES and _get_definition_location(PROPERTIES[id].clauses[0].function) != location:
            raise ValueError(f"there is already a property {id!r}")
        summary = (inspect.getdoc(function) or id).splitlines()[0]
        clauses = [_create_clause(function, clause_options)]
        property = Property(id, summary, hazard, clauses, affects, get_origin, requirements=requirements)
        files, is_suite_code = find_registering_files(function)
        if files:
            REGISTRATIONS[id, location] = Registration(property, files)
        if not (files and is_suite_code):
            PROPERTIES[id] = property
        for listener in LISTENERS:
            listener(property)
        return property

    return register_function


def _get_definition_location(function: ClauseFunction) -> tuple[str, str]:
    return function.__code__.co_filename, function.__qualname__


def list_empty_input(_: Workload) -> list[Input]:
    """Return the `inputs` of a clause that tests the tokenizer as a whole."""
    return [Input()]


class InputDiscarded(Unsupported):
    """An input does not meet a precondition."""


def assume(condition: object, reason: str = ALL_DISCARDED_REASON) -> None:
    """Discard the current input unless `condition` is true."""
    if not condition:
        raise InputDiscarded(reason)


def require_value[T](value: T | None, reason: str = ALL_DISCARDED_REASON) -> T:
    """Return `value`, or discard the current input if it is None."""
    if value is None:
        raise InputDiscarded(reason)
    return value
