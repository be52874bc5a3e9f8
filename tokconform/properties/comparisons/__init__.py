"""The properties that compare a tokenizer with a reference: the checks of `diff`, and of a suite's `reference`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, update_wrapper
from typing import Any

from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.probes import call_if_supported
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.comparison.pair import Pair
from tokconform.generators.samples import Samples
from tokconform.properties.chat import draw_conversation_or_prompt
from tokconform.properties.comparisons import (
    chat,
    chat_shapes,
    decoding,
    encoding,
    new_tokens,
    settings,
    unexercised,
    vocabulary,
)
from tokconform.properties.comparisons.unloaded_files import create_file_clauses
from tokconform.properties.registry import Clause, ClauseFunction, Property, assume, list_empty_input
from tokconform.source import Source


def _create_inputless_clause(function: ClauseFunction) -> Clause:
    return Clause(function, inputs=list_empty_input, shrinks=False)


def _create_support_clause(feature_name: str, probe: Callable[[TokenizerUnderTest], object]) -> Clause:
    """Return a clause that reports a feature which only one version of a wrapper has. A port may lack any."""

    def compare_support(pair: Pair, input: Input) -> Iterator[Finding]:
        assume(pair.are_both_wrappers)
        old, new = pair.query_both_sides(lambda side: call_if_supported(lambda: probe(side)) is not None)
        assume({old, new} == {True, False})
        message = f"only {pair.old_name if old else 'this tokenizer'} has {feature_name}"
        yield Finding(input, message, cause="feature-lost" if old else "feature-gained")

    return _create_inputless_clause(compare_support)


COMPARISONS = (
    Property(
        "same-ids",
        "Both encode every text to the same ids.",
        requirements=CheckRequirements(
            must_evaluate_input=True,
            compares_token_ids=True,
            takes_training_rows=True,
            is_default_for_corpus=True,
            has_input_free_messages=True,
        ),
        clauses=[
            Clause(encoding.check_same_ids),
            Clause(unexercised.report_rule_differences, inputs=encoding.list_rule_inputs, shrinks=False),
            Clause(encoding.require_coverage, inputs=encoding.list_edge_case_inputs, shrinks=False),
        ],
    ),
    Property(
        "same-framing",
        "Both add the same special tokens to a text, and pad and truncate it in the same way.",
        requirements=CheckRequirements(is_default_for_corpus=True, has_input_free_messages=True),
        clauses=[
            Clause(encoding.check_same_template_ids, bulk=False),
            Clause(
                encoding.check_same_default_length,
                inputs=encoding.list_length_inputs,
                shrinks=False,
                uses_corpus_extremes=True,
            ),
            _create_inputless_clause(settings.compare_encoding_settings),
        ],
    ),
    Property(
        "same-decoding",
        "Both decode the same tokens to the same text.",
        requirements=CheckRequirements(has_input_free_messages=True),
        clauses=[
            Clause(decoding.check_same_decoding),
            Clause(
                decoding.check_same_special_token_decoding,
                inputs=decoding.list_skipped_token_inputs,
                draw=decoding.draw_decoding_input,
                seed_key="framed_decoding",
                takes=("text",),
            ),
            _create_inputless_clause(settings.compare_clean_up),
            _create_inputless_clause(unexercised.report_decoder_difference),
            _create_support_clause(
                "a decode method", lambda side: side.decode_without_cleanup(side.ids_of(side.tokens.sample_word))
            ),
        ],
    ),
    Property(
        "same-offsets",
        "Both give the same tokens the same offsets.",
        requirements=CheckRequirements(has_input_free_messages=True),
        clauses=[
            Clause(encoding.check_same_offsets, bulk=False),
            _create_support_clause("offsets", lambda side: encoding.get_offsets(side, [side.tokens.sample_word])),
        ],
    ),
    Property(
        "same-pairs",
        "Both encode a pair of texts with the same special tokens and the same type ids.",
        clauses=[
            Clause(encoding.check_same_pairs, draw=encoding.draw_text_pair, seed_key="pairs", takes=("pair",)),
            _create_support_clause(
                "pairs", lambda side: side.run(Input(side.tokens.sample_word, side.tokens.sample_word))
            ),
        ],
    ),
    Property(
        "same-vocabulary",
        "Both have the same tokens, with the same ids.",
        clauses=[
            _create_inputless_clause(vocabulary.check_same_vocabulary),
            _create_support_clause("a readable vocabulary", lambda side: side.adapter.vocabulary),
        ],
    ),
    Property(
        "same-special-ids",
        "Both use the same token for each role, such as EOS or padding, and have the same stop tokens.",
        requirements=CheckRequirements(is_default_for_corpus=True),
        clauses=[
            _create_inputless_clause(vocabulary.check_same_special_ids),
            _create_inputless_clause(settings.compare_generation_tokens),
        ],
    ),
    Property(
        "same-chat",
        "Both render a conversation to the same text and ids.",
        requirements=CheckRequirements(needs_vocabulary=False, takes_training_rows=True),
        clauses=[
            _create_inputless_clause(chat.check_chat_template_presence),
            Clause(chat_shapes.check_same_shapes, inputs=chat_shapes.list_shape_inputs, shrinks=False),
            Clause(
                chat.check_same_chat,
                inputs=chat.generate_plain_inputs,
                draw=draw_conversation_or_prompt,
                seed_key="chat",
                share=0.5,
                takes=("messages",),
            ),
            Clause(chat.check_same_uncommon_chat, inputs=chat.generate_uncommon_inputs),
            _create_inputless_clause(unexercised.report_template_differences),
        ],
    ),
)
NEW_TOKEN_COMPARISONS = (
    Property(
        "same-reachability",
        "Some text encodes to each new token, and to each old token that was reachable.",
        requirements=CheckRequirements(has_input_free_messages=True),
        clauses=[_create_inputless_clause(new_tokens.check_reachability)],
    ),
    Property(
        "same-file-pipeline",
        "Apart from the new tokens, the two tokenizer.json files encode every text to the same ids.",
        requirements=CheckRequirements(has_input_free_messages=True),
        clauses=[_create_inputless_clause(new_tokens.check_same_file_pipeline)],
    ),
)
"""The comparisons that `--allow-new-tokens` adds."""
ID_COMPARISON_NAME = next(comparison.id for comparison in COMPARISONS if comparison.requirements.compares_token_ids)
DEFAULT_TRAINING_COMPARISON_NAMES = ("same-chat", "same-special-ids")
DEFAULT_CORPUS_COMPARISON_NAMES = tuple(
    comparison.id for comparison in COMPARISONS if comparison.requirements.is_default_for_corpus
)


def create_comparisons(reference: Source, source: Source | None, allows_new_tokens: bool) -> list[Property]:
    """Return the comparisons with `reference`. `source` is that of the tokenizer under test, or None for an object."""
    file_clauses = create_file_clauses(reference, source) if source else {}
    return [
        replace(comparison, reference=reference, clauses=[*comparison.clauses, *file_clauses.get(comparison.id, ())])
        for comparison in (COMPARISONS + NEW_TOKEN_COMPARISONS if allows_new_tokens else COMPARISONS)
    ]


def bind_pair(comparison: Property, pair: Pair) -> Property:
    """Return `comparison` as a property of one tokenizer, whose functions are called with `pair`."""
    clauses = [
        replace(clause, function=update_wrapper(partial(_call_with_pair, clause.function, pair), clause.function))
        for clause in comparison.clauses
    ]
    return replace(comparison, clauses=clauses, reference=None)


def _call_with_pair(function: Any, pair: Pair, _: TokenizerUnderTest, argument: Samples | Input) -> Any:
    return function(pair, argument)
