"""The built-in properties, one module per topic. The import order is the order in which they are registered."""

# ruff: noqa: F401, I001
from tokconform.properties.registry import PROPERTIES, Property, assume, register_property
from tokconform.properties import loading, source_models, vocabulary_files, vocabulary, text, unknown_tokens, streams
from tokconform.properties import robustness, cost, lengths
from tokconform.properties import special_tokens, special_tokens_mask, batches, padding, tensors
from tokconform.properties import output_fields, truncation, alignment, word_fields, tables, entities
from tokconform.properties import added_tokens, copies, state, methods
from tokconform.properties import chat, chat_shapes, chat_turns, chat_masks, chat_stop_tokens, chat_markers
from tokconform.properties import hazards, vocabulary_coverage, stated_behavior

# These add clauses to the properties above.
from tokconform.properties import entry_points, decoding, config_files

# These use the clauses of the modules above.
from tokconform.properties import targets, languages, ctc

__all__ = ["PROPERTIES", "Property", "assume", "register_property"]
