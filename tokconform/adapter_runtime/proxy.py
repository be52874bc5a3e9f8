"""The interface of an adapter whose tokenizer is in another process."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from tokconform.adapter_runtime.adapter import Adapter


class ProxyAdapter(Adapter, ABC):
    """A client of the line protocol, which requests what would otherwise be read from `wrapped`."""

    @abstractmethod
    def get_library_tokenizer(self, keeps_model: bool) -> Adapter | None: ...

    @property
    @abstractmethod
    def declared_settings(self) -> Mapping[str, Any]: ...

    @abstractmethod
    def get_file_entries(self, name: str) -> Mapping[str, Any] | None: ...

    @abstractmethod
    def close(self) -> None: ...
