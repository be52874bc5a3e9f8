"""The property of the tokens that select a language or a task."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.declarations.attributes import find_stated_option
from tokconform.adapter_runtime.errors import ExceptionCapture, Unsupported
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inference.token_text import strip_language_affixes
from tokconform.adapter_runtime.inputs import Input, Options
from tokconform.adapter_runtime.library_class import get_library_tokenizer
from tokconform.adapter_runtime.sequences import find_sublist
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.comparison.outputs import compare_entries
from tokconform.generators.workload import Workload
from tokconform.properties.registry import assume, list_empty_input, register_property
from tokconform.properties.state_machine.copying import load_variant

type _Templates = dict[str, list[str]]
"""For each way to encode, the names of the special tokens without their affixes, with `$text` for each text."""

_TAG_PATTERN = re.compile(r">>\w+<<")
_SIDES = frozendict(
    encode="a text from encode", source="a source text", target="a target", pair="a pair", target_pair="a target pair"
)


def _read_templates(adapter: Adapter, word: str) -> _Templates:
    """Call `encode` first, since any call may refresh a template that an assignment left stale."""
    rows = {"encode": (adapter.ids_of(word), Input(word))}
    calls = {"source": Input(word), "pair": Input(word, word)}
    if adapter.get_settings().get("tgt_lang", True):
        calls |= {
            "target": Input(word, options={"as_target": True}),
            "target_pair": Input(word, word, options={"as_target": True}),
        }
    for side, call in calls.items():
        with ExceptionCapture():  # pair-framing and text-target report an exception
            rows[side] = adapter.run_plain(call)["ids"], call
    templates = {}
    for side, (ids, call) in rows.items():
        content_ids = adapter.run_plain(Input(word, options={**call.options, "add_special_tokens": False}))["ids"]
        names: list[int | str] = []
        start = 0
        while content_ids and (index := find_sublist(content_ids, ids, start)) is not None:
            names += [*ids[start:index], "$text"]
            start = index + len(content_ids)
        templates[side] = [_get_token_name(adapter, id) for id in names + ids[start:]]
    return templates


def _get_token_name(adapter: Adapter, id: int | str) -> str:
    if isinstance(id, str):
        return id
    token = adapter.pieces.get(id) or str(adapter.id_to_token(id))
    return token if id in adapter.special_ids.values() else strip_language_affixes(token)


def _replace_names(templates: _Templates, old_settings: Options, new_settings: Options) -> _Templates:
    """Return `templates` with the token of each new setting in place of the old one's. None has no token."""
    new_names = {
        strip_language_affixes(old_settings[name]): strip_language_affixes(new_settings[name] or "")
        for name in old_settings
    }
    return {side: [new for name in names if (new := new_names.get(name, name))] for side, names in templates.items()}


def _find_template_error(templates: _Templates, settings: Options) -> tuple[str, str] | None:
    """Return a side that lacks a setting's token or has the wrong one. `tgt_lang` may be in the source instead."""
    source, target = templates.get("source", []), templates.get("target")
    for name, value in settings.items():
        token = strip_language_affixes(value)
        if name == "src_lang" and token in (target or ()):
            return "target", "has the token of src_lang"
        is_in_target = name == "tgt_lang" and (target is None or token in target)
        if token not in source and not is_in_target:
            return "target" if name == "tgt_lang" else "source", f"lacks the token of {name}"
    for side, single_side in (("pair", "source"), ("target_pair", "target")):
        tokens = set(map(strip_language_affixes, settings.values()))
        if side in templates and tokens.intersection(templates[side]) != tokens.intersection(templates[single_side]):
            return side, "has other language tokens than a single text"
    return None


def _generate_assignments(codes: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Yield one assignment at a time, until each setting has had each value. Two settings are equal only at the end."""
    for index in range(1, max(map(len, codes.values())) + 1):
        for offset, (name, values) in reversed(list(enumerate(codes.items()))):
            yield name, values[(index + offset) % len(values)]
    if {"src_lang", "tgt_lang"} <= codes.keys():
        yield "tgt_lang", codes["src_lang"][0]


@register_property("language-codes", inputs=list_empty_input, shrinks=False, copies=True)
def check_language_codes(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
    """Each language and task that the tokenizer declares adds its own special token, at one position on each side."""
    codes = {name: list(values) for name, values in tokenizer.adapter.language_codes.items()}
    assume(codes, "the tokenizer declares no languages")
    adapter, word = tokenizer.adapter.copy(), tokenizer.tokens.sample_word
    loaded_states = [(adapter.get_settings(), _read_templates(adapter, word), "loading")]
    args = {name: value for name, value in adapter.variant_args().items() if name in codes}
    with tempfile.TemporaryDirectory() as directory, ExceptionCapture():  # save-load reports an exception
        variant = load_variant(adapter, args, lambda: directory)
        loaded_states += [({**variant.get_settings(), **args}, _read_templates(variant, word), f"loading with {args}")]
    first_settings = {name: values[offset % len(values)] for offset, (name, values) in enumerate(codes.items())}
    try:
        adapter.set_settings(first_settings)
    except AttributeError as error:
        raise Unsupported("the tokenizer's language cannot be assigned") from error
    first_templates = _read_templates(adapter, word)
    first_templates["encode"] = first_templates.get("source", first_templates["encode"])
    token_names = {*map(strip_language_affixes, adapter.control_tokens), *chain(*first_templates.values())}
    has_named_tokens = token_names.intersection(map(strip_language_affixes, chain(*codes.values())))
    assume(has_named_tokens, "no token of the tokenizer is named after one of its languages")
    input = Input(word, settings=first_settings)
    if template_error := _find_template_error(first_templates, first_settings):
        side, problem = template_error
        yield Finding(input, f"{_SIDES[side]} {problem}", actual=first_templates.get(side), cause=f"{side}-token")
        return

    def compare_templates(settings: Options, actual: _Templates, cause: str, action: str) -> Iterator[Finding]:
        expected = _replace_names(first_templates, first_settings, settings)
        for side in islice((side for side in actual if actual[side] != expected.get(side, actual[side])), 1):
            message = f"after {action}, {_SIDES[side]} has the wrong special tokens"
            call = Input(word, settings={name: settings[name] for name in codes if settings[name]})
            yield Finding(call, message, expected[side], actual[side], cause=f"{side}-{cause}")

    for settings, templates, action in loaded_states:
        # A loader may also take a language by another name than its code.
        if all(settings[name] in (None, *values) for name, values in codes.items()):
            yield from compare_templates(settings, templates, "as-loaded", action)
    settings = dict(first_settings)
    for name, code in _generate_assignments(codes):
        adapter.set_settings({name: code})
        settings[name] = code
        action = f"assigning {name}={code!r}"
        yield from compare_templates(settings, _read_templates(adapter, word), "after-assignment", action)
        yield from _check_tokens_skipped(adapter, Input(word, settings=dict(settings)))
    for value in adapter.find_inconsistent_values("languages", input):
        message = f"{value.name} disagrees with {value.source}"
        yield from compare_entries(input, value.expected, value.actual, message, value.name)
    yield from _compare_with_base_class(adapter, input)


def _generate_tagged_texts(workload: Workload) -> Iterator[Input]:
    adapter = workload.tokenizer.adapter
    tags = filter(_TAG_PATTERN.fullmatch, adapter.vocabulary if adapter.has_target_mode else ())
    return (Input(f"{tag} {workload.pools.words[0]}") for tag in tags)


@check_language_codes.also(inputs=_generate_tagged_texts, takes=("text",), shrinks=False)
def check_language_tag(tokenizer: TokenizerUnderTest, input: Input) -> Iterator[Finding]:
    """Check the tag, such as `>>fr<<`, with which a source text selects the language of its translation."""
    tag, _, text = input.texts[0].partition(" ")
    assume(tokenizer.adapter.has_target_mode and _TAG_PATTERN.fullmatch(tag) and tag in tokenizer.adapter.vocabulary)
    expected, actual = [tokenizer.adapter.vocabulary[tag]], tokenizer.encode_content(input.texts[0])
    if actual[:1] != expected:
        message = "the tag of a language does not encode to its own token"
        yield Finding(input, message, expected + tokenizer.encode_content(text), actual, "ids", cause="tag")


def _check_tokens_skipped(adapter: Adapter, input: Input) -> Iterator[Finding]:
    with ExceptionCapture():  # never-crashes reports it
        rows = (adapter.run_plain(input.with_options(add_special_tokens=value))["ids"] for value in (False, True))
        expected, actual = (adapter.run_decode(ids, skip_special_tokens=True).strip() for ids in rows)
        if actual != expected:
            message = "skip_special_tokens=True does not remove the token of the language"
            yield Finding(input, message, expected, actual, "decoded", cause="token-not-skipped")


def _compare_with_base_class(adapter: Adapter, input: Input) -> Iterator[Finding]:
    """Compare the positions with those of the library's class that a subclass extends, which alone states them."""
    flags = [{"predict_timestamps": value} for value in (True, False)]
    for flag in flags if "predict_timestamps" in adapter.get_settings() else [{}]:
        call, expected = input.with_fields(settings={**input.settings, **flag}), {}
        adapter.set_settings(call.settings)
        actual = _read_templates(adapter, input.texts[0])
        with ExceptionCapture():  # the base class may know no languages
            base = get_library_tokenizer(adapter, keeps_model=False)
            if base is not None and base != adapter:
                base.set_settings(call.settings)
                expected = _read_templates(base, input.texts[0])
        if not expected or _find_template_error(expected, input.settings):
            return
        sides = [side for side in ("source", "target") if actual.get(side) != expected.get(side)]
        # Moving a token on both sides may be the purpose of a subclass, unless an option states the position.
        is_design = len(sides) == 2 and adapter.has_target_mode and not find_stated_option(adapter, "legacy_behaviour")
        for side in sides[:1]:
            yield Finding(
                call,
                f"{_SIDES[side]} has other special tokens, or another order of them, than in the base class",
                expected.get(side),
                actual.get(side),
                cause=f"{side}-unlike-base-class",
                severity="warned" if is_design else "failed",
                affects="a model that was trained with the base class",
            )
