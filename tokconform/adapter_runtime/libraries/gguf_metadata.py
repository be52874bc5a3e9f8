"""Read the header of a GGUF file. Fingerprints store digests of its values, so their types must not change."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import LoadError

_STRING_TYPE, _ARRAY_TYPE = 8, 9
_SCALAR_FORMATS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_MAX_READ_BYTES = 1 << 28


def read_gguf_metadata(path: Path, errors: str) -> dict[str, Any]:
    """Return the metadata by key. `errors` is the codec error handler for a string that is not UTF-8."""

    def read_struct(format: str) -> tuple[Any, ...]:
        if (size := struct.calcsize(f"<{format}")) > _MAX_READ_BYTES:
            raise ValueError(f"a value has {size} bytes")
        return struct.unpack(f"<{format}", file.read(size))

    def read_value(value_type: int) -> Any:
        if value_type == _STRING_TYPE:
            (length,) = read_struct("Q")
            return read_struct(f"{length}s")[0].decode(errors=errors)
        if value_type != _ARRAY_TYPE:
            return read_struct(_SCALAR_FORMATS[value_type])[0]
        item_type, count = read_struct("IQ")
        if item_type in _SCALAR_FORMATS:
            return list(read_struct(f"{count}{_SCALAR_FORMATS[item_type]}"))
        return [read_value(item_type) for _ in range(count)]

    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise LoadError("the file is not a GGUF file. It may be a Git LFS pointer or an HTML error page")
        try:
            version, _, entry_count = read_struct("IQQ")
            if version not in (2, 3):
                raise LoadError(f"the GGUF version is {version}, and only little-endian 2 and 3 are supported")
            return {read_value(_STRING_TYPE): read_value(*read_struct("I")) for _ in range(entry_count)}
        except (struct.error, KeyError, ValueError, RecursionError):
            raise LoadError(f"the GGUF metadata is invalid at byte {file.tell()}. The file may be truncated") from None
