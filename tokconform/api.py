"""The Python API, which runs the tokenizer in the calling process."""

import copy
import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import LoadError, TokconformError, format_suggestion
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.corpus.files import Corpus, Paths, create_corpus
from tokconform.isolation.corpus_run import run_corpus_in_process
from tokconform.isolation.load_failures import skip_cases
from tokconform.remote.environment import Environment
from tokconform.reports.rows import save_row_report
from tokconform.results import Report, Result, TokenizerDescription, merge_coverage
from tokconform.runner import property_evaluation
from tokconform.runner.plan import finish_selection, get_properties, list_checks, sort_results
from tokconform.runner.session import Session
from tokconform.runner.settings import Normalizer, SeedOption, Settings, convert_to_tuple, parse_known_failures
from tokconform.runner.sides import Side, isolate_reference, list_caveats, open_diff_suite
from tokconform.runner.targets import configure_suites, is_replacement, resolve_targets
from tokconform.source import load
from tokconform.suite.format import read_suite
from tokconform.suite.model import Suite

KnownFailures = Mapping[str, str] | Sequence[Mapping[str, str]] | str | Path
"""A mapping from check name to reason, a list of entries in the suite format, or the path of a suite."""
_SuiteTokenizerPairs = Sequence[tuple[Suite, TokenizerUnderTest | None]]
"""Each suite, with the tokenizer object that replaces the suite's tokenizer, if any."""


def check(
    *targets: Any,
    tokenizer: Any = None,
    normalizer: Normalizer | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    require: Sequence[str] = (),
    known_failures: KnownFailures = (),
    args: Options | None = None,
    effort: str = "standard",
    seed: SeedOption = None,
    strict: bool = False,
    corpus: Paths | None = None,
    column: str | None = None,
    no_text: bool = False,
    show_text: bool = False,
    corpus_encoding: str | None = None,
    max_skipped_rows: int | str | None = None,
    max_length: int | None = None,
    row_report: str | Path | None = None,
) -> Report:
    """Run the checks of `tokconform check`. Each of `targets`, and `tokenizer`, may also be a tokenizer object.

    If `tokenizer` is a list, run the suites once for each element.
    """
    configured_corpus = create_corpus(
        corpus, column, no_text, show_text, corpus_encoding, max_skipped_rows, max_length, row_report
    )
    settings = create_settings(only, known_failures, args, effort, seed, strict, configured_corpus)
    settings = replace(
        settings,
        normalizer=normalizer,
        skip=convert_to_tuple(skip),
        require=convert_to_tuple(require),
        caller_modules=[_get_caller_module()],
    )
    replacements = _list_replacements(tokenizer)
    if replacements and not (targets and all(map(_is_spec_or_path, targets))):
        raise TokconformError("tokenizer= replaces a suite's tokenizer, so each target must be a suite.")
    specs = [os.fspath(replacement) for replacement in replacements if _is_spec_or_path(replacement)]
    objects = [replacement for replacement in replacements if not _is_spec_or_path(replacement)]
    resolved_targets = resolve_targets(
        map(os.fspath, filter(_is_spec_or_path, targets)), bool(objects) or is_replacement(specs)
    )
    pairs: list[tuple[Suite, TokenizerUnderTest | None]] = []
    if specs or not objects:
        pairs += ((suite, None) for suite in configure_suites(resolved_targets.suites, settings, specs))
    for replacement in objects:
        pairs += _replace_tokenizers(resolved_targets.suites, replacement, settings)
    pairs += ((Suite(), _adapt_object(target, settings)) for target in targets if not _is_spec_or_path(target))
    with closing(Session(settings)) as session:
        return save_row_report(resolved_targets.add_to_report(_run_suites(pairs, session)), row_report)


def diff(
    old: Any,
    new: Any = None,
    *,
    old_python: str | Path = "",
    new_python: str | Path = "",
    old_with: Sequence[str] = (),
    new_with: Sequence[str] = (),
    old_rev: str = "",
    old_args: Options | None = None,
    new_args: Options | None = None,
    allow_new_tokens: bool = False,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    require: Sequence[str] = (),
    known_failures: KnownFailures = (),
    args: Options | None = None,
    effort: str = "standard",
    seed: SeedOption = None,
    strict: bool = False,
    corpus: Paths | None = None,
    column: str | None = None,
    no_text: bool = False,
    show_text: bool = False,
    corpus_encoding: str | None = None,
    max_skipped_rows: int | str | None = None,
    row_report: str | Path | None = None,
) -> Report:
    """Compare `old` and `new` like `tokconform diff`. Either may also be a tokenizer object."""
    configured_corpus = create_corpus(
        corpus, column, no_text, show_text, corpus_encoding, max_skipped_rows, None, row_report
    )
    settings = create_settings(only, known_failures, args, effort, seed, strict, configured_corpus)
    settings = replace(settings, allows_new_tokens=allow_new_tokens)
    session = Session(replace(settings, skip=convert_to_tuple(skip), require=convert_to_tuple(require)))
    old_tokenizer = _get_spec_or_adapter(old)
    new_tokenizer = old_tokenizer if new is None or new is old else _get_spec_or_adapter(new)
    old_side = Side(old_tokenizer, Environment(str(old_python), convert_to_tuple(old_with)), old_args or {}, old_rev)
    new_side = Side(new_tokenizer, Environment(str(new_python), convert_to_tuple(new_with)), new_args or {})
    with open_diff_suite(old_side, new_side, session.settings) as suite, closing(session):
        return save_row_report(_run_suites([(suite, None)], session), row_report)


def create_settings(
    only: Sequence[str],
    known_failures: KnownFailures,
    args: Options | None,
    effort: str,
    seed: SeedOption,
    strict: bool,
    corpus: Corpus | None,
) -> Settings:
    if isinstance(known_failures, str | Path):
        entries = read_suite(Path(known_failures)).known_failures
    else:
        entries = parse_known_failures(known_failures)
    return Settings(
        args=args or {},
        only=convert_to_tuple(only),
        known_failures=entries,
        effort=effort,
        strict=strict,
        corpus=corpus,
    ).with_seed(seed)


def _run_suites(pairs: _SuiteTokenizerPairs, session: Session) -> Report:
    if not (session.settings.corpus and pairs):
        return _run_without_corpus(pairs, session)
    loaded_pairs = [(suite, tokenizer or session.get_tokenizer(suite)) for suite, tokenizer in pairs]

    def run_with_settings(settings: Settings) -> Report:
        session.apply_settings(settings)
        return _run_without_corpus(loaded_pairs, session)

    return run_corpus_in_process(loaded_pairs, session, run_with_settings)


def _run_without_corpus(pairs: _SuiteTokenizerPairs, session: Session) -> Report:
    start_time = time.monotonic()
    settings = session.settings
    suites = [suite for suite, _ in pairs]
    results: list[Result] = []
    descriptions: list[TokenizerDescription] = []
    for suite, tokenizer in pairs:
        if suite.tokenizer and suite.tokenizer.scheme == "py":  # its factory may register properties
            with suppress(LoadError):
                session.get_tokenizer(suite)
        checks = list_checks(suite, settings)
        try:
            suite_results = sort_results([session.run_check(check, suite, tokenizer) for check in checks])
        except LoadError as error:
            if not suite.topic:
                raise
            results += skip_cases(suite, str(error), dict(enumerate(checks))).values()
            continue
        results += suite_results
        if any(result.checked or result.kind == "property" for result in suite_results):  # the tokenizer is loaded
            descriptions += session.describe_tokenizers(suite, tokenizer or session.get_tokenizer(suite))
    merged = merge_coverage(descriptions)
    descriptions = [description for index, description in enumerate(merged) if description not in merged[:index]]
    results = finish_selection(settings, results, suites)
    notes = list(list_caveats(suites, descriptions))
    seed = session.generation_plan.seed
    return Report(results, descriptions, settings.strict, seed, time.monotonic() - start_time, notes)


def _get_spec_or_adapter(tokenizer: Any) -> str | Adapter:
    return str(os.fspath(tokenizer)) if _is_spec_or_path(tokenizer) else load(tokenizer)


def _is_spec_or_path(target: Any) -> bool:
    return isinstance(target, str | os.PathLike)


def _list_replacements(tokenizer: Any) -> Sequence[Any]:
    if tokenizer is None:
        return []
    replacements = tokenizer if isinstance(tokenizer, list | tuple) else [tokenizer]
    if not replacements or any(isinstance(spec, str) and not spec.strip() for spec in replacements):
        raise TokconformError("tokenizer= is blank.")
    return replacements


def _adapt_object(tokenizer: Any, settings: Settings, normalizer_base: Path = Path()) -> TokenizerUnderTest:
    adapter = load(tokenizer, **settings.args)
    if settings.normalizer is not None:
        if adapter is tokenizer:  # the caller's Adapter must not change, and its cached probes no longer apply
            adapter = copy.copy(adapter)
            vars(adapter).pop("prober", None)
        adapter.declare_normalizer(settings.normalizer, normalizer_base)
    return TokenizerUnderTest(adapter)


def _replace_tokenizers(
    suites: Sequence[Suite], tokenizer: Any, settings: Settings
) -> Iterator[tuple[Suite, TokenizerUnderTest]]:
    shared_tokenizer = _adapt_object(tokenizer, settings)
    for suite in suites:
        if suite.path is None:
            raise TokconformError(f"tokenizer= replaces a suite's tokenizer, but {suite.tokenizer} is not a suite.")
        source = suite.tokenizer
        if source and source.normalizer is not None and settings.normalizer is None:
            replacement = _adapt_object(tokenizer, replace(settings, normalizer=source.normalizer), source.base)
        else:
            replacement = shared_tokenizer
        yield isolate_reference(replace(suite, tokenizer=None, is_port=True), Settings()), replacement


def _get_caller_module() -> str:
    """Return the name of the module two frames up the stack: the caller of the public function."""
    return str(sys._getframe(2).f_globals.get("__name__"))


def try_property(id: str, tokenizer: Any, input: Any) -> list[Finding]:
    """Return the findings of the property `id` for `input`. Raise `Unsupported` if it does not apply to `input`.

    `input` is a text, an `Input`, or a value of the property's strategy.
    """
    properties = get_properties(Suite(), Settings(caller_modules=[_get_caller_module()]))
    if id not in properties:
        raise TokconformError(f"there is no property {id!r}.{format_suggestion(id, properties)}")
    return property_evaluation.check_property_on_value(properties[id], TokenizerUnderTest(load(tokenizer)), input)
