"""The methods of `Adapter` that copy, save and modify the tokenizer."""

from __future__ import annotations

import copy
import pickle
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

from tokconform.adapter_runtime.errors import Unsupported
from tokconform.adapter_runtime.inputs import AddedToken, Options
from tokconform.adapter_runtime.large_models import copy_with_model, find_large_backend
from tokconform.adapter_runtime.signatures import get_parameters

AdapterT = TypeVar("AdapterT")

_PICKLE_ERRORS = (AttributeError, TypeError, pickle.PicklingError)
_TEXT_FLAG_WORDS = re.compile(
    r"""(lower|upper|un)?cased?|casefold|lower|upper|accents?|diacritics|(white)?spaces?|newlines?|prefix|bos|eos|cls
    |sep|unk|unknown|specials?|normali[sz]\w+|nfk?[cd]|unicode|ascii|[lr]?strip|trim|clean|cleanup|split|punct\w*|digits?
    |numbers|bytes?|chars|chinese|cjk|emojis?|merges|tokenize|legacy""",
    re.VERBOSE,
)
_SIDE_EFFECT_WORDS = re.compile(
    r"""\w*load|remote|online|local|server|service|api|cached?|\w*write|save|dump|export|store|record|report|files?|dir
    |disk|path|(re)?build|compile|(re)?train|force|verbose|debug|log|print|warn|gpu|cuda|parallel|model
    |sampl\w+|dropout|random\w*|nois[ey]|augment\w*|shuffle""",
    re.VERBOSE,
)


class CopyInterface(Generic[AdapterT]):
    wrapped: Any = None
    """The user's tokenizer object."""
    reload: Callable[[Options], AdapterT] | None = None
    """Loads the tokenizer again, with additional loader arguments."""
    original: AdapterT | None = None
    """For a copy with added tokens, the tokenizer without them."""
    restores_with_args = False
    """Whether `restore` accepts `variant_args`. If not, only `reload` does."""
    has_library_constructor = False
    """Whether the tokenizer's `__init__` is a library's and not the user's."""
    has_mutated_token_list = False
    """Whether the tokenizer's `add_tokens` has changed a list that this adapter passed to it."""

    def around(self, wrapped: Any) -> AdapterT:
        """Return an adapter of this type for `wrapped`, which is a copy of this adapter's tokenizer."""
        raise Unsupported("the tokenizer cannot be copied")

    def copy(self) -> AdapterT:
        # Pickling is twice as fast as `deepcopy`, but fails for a class that is defined in a function.
        with suppress(Exception):  # tokenizers raises the base class, and the property `pickle` reports it
            if backend := find_large_backend(self.wrapped):
                return self.around(copy_with_model(self.wrapped, backend))
            return self.around(pickle.loads(pickle.dumps(self.wrapped)))
        with suppress(Exception):
            return self.around(copy.deepcopy(self.wrapped))
        raise Unsupported("the tokenizer cannot be copied")

    def copy_with_module(self, is_deep: bool) -> AdapterT:
        """Return the copy that `copy.deepcopy` or `copy.copy` makes."""
        with suppress(*_PICKLE_ERRORS):
            return self.around(copy.deepcopy(self.wrapped) if is_deep else copy.copy(self.wrapped))
        raise Unsupported("the tokenizer cannot be copied")

    def pickled(self) -> AdapterT:
        """Return a copy that was pickled and unpickled."""
        try:
            pickle.dumps(type(self.wrapped))
        except (AttributeError, pickle.PicklingError) as error:
            raise Unsupported("the tokenizer's class cannot be imported by name, as pickle needs") from error
        return self.around(pickle.loads(pickle.dumps(self.wrapped)))

    def save(self, directory: str) -> None:
        raise Unsupported("the tokenizer cannot be saved")

    def restore(self, directory: str, **args: Any) -> AdapterT:
        """Load what `save` wrote to `directory`. `args` is a subset of `variant_args`."""
        raise Unsupported("the tokenizer cannot be saved")

    def variant_args(self) -> Options:
        """Return loader arguments that differ from the current ones. The default negates each stored flag."""
        args = {}
        for name, default in self._get_constructor_flags().items():
            if type(value := getattr(self.wrapped, name, None)) is bool and default is not None:
                args[name] = not value
        return args

    def _get_constructor_flags(self) -> dict[str, bool | None]:
        """Return the default of each boolean parameter of the constructor whose name is about processing text.

        Any other may be costly, make results random, or use the network, the disk or a device.
        """
        flags = {}
        for name, parameter in get_parameters(type(self.wrapped).__init__).items():
            is_optional_flag = parameter.default is None and "bool" in str(parameter.annotation)
            words = name.lower().split("_")
            is_safe = any(map(_TEXT_FLAG_WORDS.fullmatch, words)) and not any(map(_SIDE_EFFECT_WORDS.fullmatch, words))
            if is_safe and (type(parameter.default) is bool or is_optional_flag):
                flags[name] = parameter.default
        return flags

    def get_alternative_settings(self) -> Options:
        """Return another valid value for each setting whose assignment the library documents."""
        return {}

    def saved_settings(self) -> Collection[str]:
        """Return the names of the settings that a saved copy must preserve."""
        return ()

    def get_settings(self) -> Options:
        """Return the attributes that a user may assign, with their values."""
        return {}

    def set_settings(self, settings: Options) -> None:
        for name, value in settings.items():
            setattr(self.wrapped, name, value)

    def add_tokens(self, tokens: Sequence[AddedToken]) -> int | None:
        """Add `tokens`, and return the count that the tokenizer reports, if any. This is called only on a copy."""
        raise Unsupported("tokens cannot be added to it")

    def _call_add_tokens(self, add_tokens: Callable[..., Any], tokens: list[Any], **options: Any) -> Any:
        """Call the tokenizer's method `add_tokens`, and update `has_mutated_token_list`."""
        argument = list(tokens)
        return_value = add_tokens(argument, **options)
        self.has_mutated_token_list |= list(map(str, argument)) != list(map(str, tokens))
        return return_value

    def add_special_token(self, content: str, role: str) -> int | None:
        """Like `add_tokens`, for a token with `role`. If `role` is empty, append it to the extra special tokens."""
        raise Unsupported("the tokenizer has no add_special_tokens")

    def open_stream(self, ids: Sequence[int]) -> Iterator[str]:
        """Return an iterator that decodes `ids` lazily, if the tokenizer itself could hold a stream's state."""
        raise Unsupported("the tokenizer has no streaming decoder of its own")
