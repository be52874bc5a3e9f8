"""Functions that the chat template properties share, to apply a template to a valid conversation."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import cycle
from typing import Any

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.outputs import Outputs
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import DEFAULT_REQUIREMENTS
from tokconform.generators.chat_templates import select_template
from tokconform.generators.conversations import DOCUMENTS, TOOLS, adapt_input
from tokconform.properties.registry import ClauseFunction, InputDiscarded, Property, assume, register_property
from tokconform.reference_model.chat import list_source_markers

NAMED_TEMPLATE_OPTIONS = {"tools": TOOLS, "documents": DOCUMENTS}
"""A named template other than the default usually requires `tools` or `documents`."""


def is_plain_conversation(input: Input) -> bool:
    """Return whether each message has only a string of content, and the role system, user or assistant."""
    return all(
        message.keys() == {"role", "content"}
        and message["role"] in ("system", "user", "assistant")
        and isinstance(message["content"], str)
        for message in input.messages or ()
    )


def apply_template(tokenizer: TokenizerUnderTest, input: Input) -> Outputs:
    """Return the chat template's outputs. Discard `input` if it is rejected, or is plain and does not alternate."""
    if is_plain_conversation(input):
        roles = [message["role"] for message in input.messages or () if message["role"] != "system"]
        assume(roles and all(role == expected for role, expected in zip(roles, cycle(("user", "assistant")))))
    # Without a Jinja template, the rendered text is decoded from ids, which turns "▁" into a space.
    assume(tokenizer.adapter.has_jinja_template or "▁" not in "".join(input.texts))
    input = adapt_conversation(tokenizer, input)
    try:
        return tokenizer.run(input)
    except Exception as error:
        is_named_template = input.options.get("chat_template") in get_template_names(tokenizer)
        if is_named_template and type(error).__name__ in ("UndefinedError", "TypeError"):
            reason = f"the named chat template requires tools or documents in a custom format: {error}"
            raise InputDiscarded(reason) from error
        if tokenizer.adapter.is_chat_rejection(error):
            reason = f"the chat template rejects the conversations that this check needs: {error}"
            raise InputDiscarded(reason) from error
        raise


def adapt_conversation(tokenizer: TokenizerUnderTest, input: Input) -> Input:
    """Select a named template if there is no default, and convert to the representation that it requires."""
    names = get_template_names(tokenizer)
    if names and "default" not in names and "chat_template" not in input.options:
        input = input.with_options(chat_template=names[0], **NAMED_TEMPLATE_OPTIONS)
    return adapt_input(select_template(tokenizer, input), input)


def get_first_question(input: Input) -> list[Mapping[str, Any]]:
    """Return a list with the first user message of `input`, if there is one."""
    return [message for message in input.messages or () if message.get("role") == "user"][:1]


def get_template_names(tokenizer: TokenizerUnderTest) -> list[str]:
    templates = tokenizer.adapter.get_settings().get("chat_template")
    return sorted(templates) if isinstance(templates, Mapping) else []


def find_template_origin(tokenizer: TokenizerUnderTest) -> str:
    files = tokenizer.adapter.files
    if files and "chat_template" not in files.overrides and files.find_path("chat_template.jinja"):
        return "chat_template.jinja"
    return tokenizer.find_origin("chat_template", "chat_template.json", "tokenizer_config.json")


def register_chat_property(id: str, **options: Any) -> Callable[[ClauseFunction], Property]:
    """Register a property that also runs on a bare template, where a clause that needs ids raises `Unsupported`."""
    requirements = replace(options.pop("requirements", DEFAULT_REQUIREMENTS), needs_vocabulary=False)
    defaults = {"takes": ("messages",), "get_origin": find_template_origin, "requirements": requirements}
    return register_property(id, **{**defaults, **options})


def find_template_markers(tokenizer: TokenizerUnderTest) -> list[str]:
    return list(list_source_markers(str(tokenizer.adapter.get_settings().get("chat_template"))))


def require_jinja_template(tokenizer: TokenizerUnderTest) -> None:
    if not tokenizer.adapter.has_jinja_template:
        raise Unsupported("the tokenizer encodes a conversation directly to ids, without a Jinja template")


def has_reserved_token(tokenizer: TokenizerUnderTest, input: Input) -> bool:
    """Return whether a message of `input` contains an added or special token."""
    return any(map(tokenizer.reserved_tokens.has_match, input.texts))


def has_template_token(tokenizer: TokenizerUnderTest, input: Input) -> bool:
    """Return whether a message has an added or special token that the chat template may parse or escape."""
    if not has_reserved_token(tokenizer, input):
        return False
    source = tokenizer.adapter.get_settings().get("chat_template")
    if not (source and tokenizer.adapter.has_jinja_template):
        return True
    known_text = " ".join([str(source), *tokenizer.adapter.special_tokens.values()])
    return any(token in known_text for text in input.texts for token in tokenizer.reserved_tokens.pattern.findall(text))
