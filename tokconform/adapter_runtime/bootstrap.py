"""Call the `main` function of a tokconform module in an interpreter in which tokconform need not be installed.

    python bootstrap.py '{"prepended_paths": [...], "uses_stub": true}' MODULE [ARGUMENT]...

With `uses_stub`, `package_stub.py` replaces the package's `__init__.py`, which needs the latest Python. The package is
imported by its path, since its parent directory may contain tokenizer libraries too.
"""

import importlib
import importlib.util
import json
import os
import sys
from pathlib import Path

_RUNTIME_DIRECTORY = Path(__file__).resolve().parent


def main(options_json: str, module_name: str, *arguments: str) -> None:
    options = json.loads(options_json)
    _set_import_path(options["prepended_paths"])
    if options["uses_stub"]:
        _import_package(_RUNTIME_DIRECTORY / "package_stub.py")
    else:
        _import_package(_RUNTIME_DIRECTORY.parent / "__init__.py")
    sys.exit(importlib.import_module(module_name).main(arguments))


def _set_import_path(prepended_paths: list[str]) -> None:
    """Put PYTHONPATH last, since the interpreter was selected for its own packages."""
    inherited_paths = {Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry}
    entries = [entry for entry in sys.path if Path(entry).resolve() != _RUNTIME_DIRECTORY]
    entries.sort(key=lambda entry: Path(entry).resolve() in inherited_paths)
    sys.path[:] = [*prepended_paths, *entries]


def _import_package(init_file: Path) -> None:
    locations = [str(_RUNTIME_DIRECTORY.parent)]
    spec = importlib.util.spec_from_file_location("tokconform", init_file, submodule_search_locations=locations)
    assert spec and spec.loader  # always so for a .py file
    sys.modules["tokconform"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["tokconform"])


if __name__ == "__main__":
    main(*sys.argv[1:])
