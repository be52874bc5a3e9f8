"""A tokenizer spec of any scheme, including programs and servers."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from tokconform.adapter_runtime.adapter import Adapter
from tokconform.adapter_runtime.errors import LoadError
from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.loading.loaders import LOCAL_LOADERS, Loader
from tokconform.adapter_runtime.loading.source import LocalSource, load_adapter, run_local_loader
from tokconform.adapter_runtime.loading.spec import TokenizerSpec
from tokconform.adapter_runtime.python_spec import split_words
lazy from tokconform.adapter_runtime.protocol.wire import TIMEOUT_SECONDS
lazy from tokconform.remote.protocol_adapter import ProtocolAdapter
lazy from tokconform.remote.server_adapter import ServerAdapter

_TIMEOUT_MARGIN_SECONDS = 10


@dataclass(frozen=True)
class Source(LocalSource):
    @property
    def loaders(self) -> Mapping[str, Loader]:
        return _LOADERS

    def inherit_normalizer(self, other: Source | None) -> Self:
        """Return this source with the normalizer that `other` declares, if any."""
        if other is None or other.normalizer is None:
            return self
        return replace(self, normalizer=other.normalizer, normalizer_base=other.base)

    def with_file(self, file: Path) -> Self:
        """Return this source with `file` in place of the `{file}` placeholder."""
        path = shlex.quote(str(file)) if self.runs_user_code else str(file)
        return replace(self, spec=re.sub(r"""(["']?)\{file\}\1""", lambda _: path, self.spec))

    def with_timeout(self, seconds: float) -> Self:
        """Extend the default timeout of a program or server to just under `seconds`."""
        timeout = seconds - _TIMEOUT_MARGIN_SECONDS
        if "timeout" in (_LOADERS[self.scheme].accepted_args or ()) and timeout > TIMEOUT_SECONDS:
            return replace(self, args={"timeout": timeout, **self.args})
        return self


def _load_local_source(source: TokenizerSpec, args: Options) -> Adapter:
    """Load `source` as a plain `LocalSource`, since a runtime process cannot import its subclasses."""
    values = {field.name: getattr(source, field.name) for field in fields(LocalSource)}
    return run_local_loader(LocalSource(**values), args)


def _load_command(source: TokenizerSpec, args: Options) -> Adapter:
    if not (argv := split_words(source.target)):
        raise LoadError("write it as cmd:PROGRAM [ARGUMENT]...")
    return ProtocolAdapter(argv, cwd=source.base.resolve(), **args)


_SERVER_LOADER = Loader(lambda source, args: ServerAdapter(source.spec, **args), accepted_args=("model", "timeout"))
_LOADERS = {
    **{scheme: replace(loader, load=_load_local_source) for scheme, loader in LOCAL_LOADERS.items()},
    "cmd": Loader(_load_command, accepted_args=("timeout",)),
    "http": _SERVER_LOADER,
    "https": _SERVER_LOADER,
}


def load(tokenizer: Any, /, **args: Any) -> Adapter:
    """Return the adapter for a spec, a path or a tokenizer object. `args` are passed to the loader."""
    return load_adapter(Source, tokenizer, args)
