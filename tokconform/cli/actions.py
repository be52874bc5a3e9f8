"""argparse actions that reject conflicting repetitions and blank values, such as an unset shell variable."""

from argparse import Action, ArgumentError, ArgumentParser, Namespace
from typing import Any


def register_strict_actions(parser: ArgumentParser) -> None:
    """Replace the default and `append` actions of `parser`. Call this before adding arguments."""
    parser.register("action", None, _StoreOnceAction)
    parser.register("action", "append", _AppendAction)


def _reject_blank_values(action: Action, values: Any) -> None:
    for value in values if isinstance(values, list) else [values]:
        if isinstance(value, str) and not value.strip():
            raise ArgumentError(action, "the value is blank")


class _StoreOnceAction(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, option: str | None = None) -> None:
        _reject_blank_values(self, values)
        if vars(namespace).setdefault("_explicit_values", {}).setdefault(self.dest, values) != values:
            raise ArgumentError(self, "the option accepts one value, but is repeated with a different value")
        setattr(namespace, self.dest, values)


class _AppendAction(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, option: str | None = None) -> None:
        _reject_blank_values(self, values)
        setattr(namespace, self.dest, [*(getattr(namespace, self.dest) or ()), values])


class AddKeywordAction(Action):
    """Collect `(key, value)` pairs in a dict. The error message omits the value, which may be a credential."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, option: str | None = None) -> None:
        key, value = values
        keywords = dict(getattr(namespace, self.dest))
        if keywords.setdefault(key, value) != value:
            raise ArgumentError(self, f"{key!r} is repeated with another value")
        setattr(namespace, self.dest, keywords)
