"""Read the attributes of a mixin class, and reject those that would have no effect."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.runner.settings import Normalizer, Settings, convert_to_tuple
from tokconform.runner.sides import isolate_reference
from tokconform.runner.targets import resolve_targets
from tokconform.source import Source
from tokconform.suite.format import read_suite
from tokconform.suite.model import Suite
from tokconform.testing.mixin_base import MixinBase, get_default_pretrained_name, list_pretrained_names

_HOOK_NAMES = tuple(name for name in vars(MixinBase) if not name.startswith("_"))
_MIN_TYPO_SIMILARITY = 0.88
"""High enough to accept the attributes of the transformers mixin, such as `rust_tokenizer_class`."""


def is_overridden(cls: type, name: str) -> bool:
    return inspect.getattr_static(cls, name) is not vars(MixinBase)[name]


def find_source(cls: type[MixinBase], selected_name: str | None = None) -> Source | None:
    """Return the source of `selected_name` or of the default tokenizer, or None if it is unknown, as with a hook."""
    if is_overridden(cls, "get_tokenizer") or is_overridden(cls, "get_tokenizers"):
        return None
    name = selected_name or get_default_pretrained_name(cls)
    source = Source(name or "", cls.from_pretrained_kwargs or {})
    return source if name and (cls.tokenizer_class is None or source.path) else None


def inherit_shadowed_hooks(cls: type) -> None:
    """Copy to `cls` the hooks of base classes that follow the mixin in the MRO, which its defaults would shadow."""
    bases = [base for base in cls.__mro__ if base is not MixinBase]
    for name in set(_HOOK_NAMES) - {"suites"}:
        owner = next((base for base in bases if name in vars(base)), None)
        if owner and cls.__mro__.index(owner) > cls.__mro__.index(MixinBase):
            setattr(cls, name, vars(owner)[name])


def list_suite_paths(cls: type) -> list[Path]:
    """Return the `suites` of `cls` and of its bases, except where a subclass overrides the attribute."""
    owners = [base for base in cls.__mro__ if "suites" in vars(base)]
    paths: dict[Path, None] = {}
    for owner in owners:
        if not any(subclass is not owner and issubclass(subclass, owner) for subclass in owners):
            for name in convert_to_tuple(vars(owner)["suites"]):
                if not isinstance(name, str | Path) or not str(name).strip():
                    raise TokconformError(
                        f"{owner.__name__}: suites must list files or directories, but contains {name!r}."
                    )
                path = Path(inspect.getfile(owner)).parent / name
                paths[path if path.exists() else Path(name).absolute()] = None
    return list(paths)


def read_suites(paths: list[Path]) -> Iterator[Suite]:
    """Yield each suite without its tokenizer, since the class has its own."""
    for path in paths:
        suites = _read_directory(path) if path.is_dir() else [read_suite(path)]
        yield from (isolate_reference(replace(suite, tokenizer=None), Settings()) for suite in suites)


def _read_directory(directory: Path) -> list[Suite]:
    targets = resolve_targets([str(directory)], replaces_tokenizers=True)
    if targets.errors:
        error = targets.errors[0]
        raise TokconformError(f"{error.tokenizer}: {error.reason}")
    if not all(suite.path for suite in targets.suites):
        raise TokconformError(f"{directory} contains no *.tok.yaml suite.")
    return targets.suites


def find_normalizer(test: MixinBase, suites: Sequence[Suite]) -> tuple[Normalizer | None, Path]:
    """Return the normalizer that `test` declares, or else its `suites`, and the directory that it is relative to."""
    normalizer = inspect.getattr_static(test, "normalizer")  # a function must not be bound as a method
    if normalizer is not None:
        owner = next(base for base in type(test).__mro__ if "normalizer" in vars(base))
        return normalizer, Path(inspect.getfile(owner)).parent
    sources = [suite.own_tokenizer for suite in suites if suite.own_tokenizer]
    base_by_normalizer = {source.normalizer: source.base for source in sources if source.normalizer is not None}
    if len(base_by_normalizer) > 1:
        names = " and ".join(map(str, base_by_normalizer))
        raise TokconformError(f"the suites declare the normalizers {names}. Set normalizer to choose one.")
    return next(iter(base_by_normalizer.items()), (None, Path()))


def explain_disabled_test(cls: type, test_name: str) -> str:
    """Return why the test `test_name` of `cls` will not run, or an empty string."""
    if (test := getattr(cls, test_name)) is None:
        return f"{test_name} is None"
    is_skipped = getattr(test, "__unittest_skip__", False) or any(map(_is_skip_mark, getattr(test, "pytestmark", ())))
    return f"{test_name} is marked as skipped" if is_skipped else ""


def _is_skip_mark(mark: Any) -> bool:
    """Return whether `mark` skips its test. String conditions are ignored, since only pytest can evaluate them."""
    conditions = mark.args or [mark.kwargs.get("condition", True)]
    is_met = any(condition and not isinstance(condition, str) for condition in conditions)
    return mark.name == "skip" or (mark.name == "skipif" and is_met)


def validate_attributes(test: MixinBase) -> None:
    cls = type(test)
    default_hooks = [name for name in _HOOK_NAMES if inspect.getattr_static(test, name) is vars(MixinBase)[name]]
    for name in dir(test):
        if not name.startswith(("_", "test")) and name not in _HOOK_NAMES:
            is_method = _is_method(inspect.getattr_static(test, name))
            candidates = [hook for hook in default_hooks if _is_method(vars(MixinBase)[hook]) == is_method]
            if hook := _find_similar_hook(name, candidates):
                raise TokconformError(f"the mixin ignores {name!r}. Did you mean {hook!r}? If not, rename it.")
    if "suites" in vars(test) or list_suite_paths(cls) != cls._suite_paths:
        raise TokconformError("suites is read when the class is defined, so set it in the body of the class.")
    if {"get_tokenizer", "get_tokenizers"} <= set(default_hooks):
        for name in {"tokenizer_class", "from_pretrained_id", "from_pretrained_kwargs"}.intersection(vars(test)):
            raise TokconformError(f"get_tokenizer is a class method, so set {name} on the class, and not on self.")
    if list_pretrained_names(cls)[1:] != cls._additional_names:
        raise TokconformError("a list in from_pretrained_id is read when the class is defined, so set it in its body.")
    if test._selected_name and "pretrained_name" not in inspect.signature(cls.get_tokenizer).parameters:
        raise TokconformError(
            f"get_tokenizer cannot load {Source(test._selected_name)}, which from_pretrained_id lists. "
            "Give it a pretrained_name parameter, or remove that id."
        )


def _is_method(attribute: object) -> bool:
    return inspect.isfunction(attribute) or isinstance(attribute, classmethod | staticmethod)


def _find_similar_hook(name: str, hooks: list[str]) -> str:
    """Return the element of `hooks` that `name` probably misspells, or an empty string."""
    anagrams = [hook for hook in hooks if sorted(hook) == sorted(name.lower())]
    matches = anagrams or get_close_matches(name.lower(), hooks, n=1, cutoff=_MIN_TYPO_SIMILARITY)
    return matches[0] if matches else ""
