"""Read the active settings profile of Hypothesis, and `--hypothesis-seed`."""

from __future__ import annotations

import os
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.dispatch import run_in_runtime_process

DEFAULT_MAX_EXAMPLES = 100


@dataclass(frozen=True)
class Profile:
    """The settings that a run honours. The built-in profiles `default` and `ci` both have these defaults."""

    max_examples: int = DEFAULT_MAX_EXAMPLES
    is_randomized: bool = False
    reuses: bool = True
    generates: bool = True
    shrinks: bool = True
    forced_seed: int | None = None
    """The value of `--hypothesis-seed`."""


@run_in_runtime_process
def read_profile() -> Profile:
    """Return the active profile. If nothing has imported Hypothesis, nothing has configured it either."""
    if "hypothesis" not in sys.modules:
        return Profile()
    from hypothesis import Phase, core, settings

    name = settings.get_current_profile_name()
    profile = settings.get_profile(name)
    # pytest derives profiles such as `default-with-verbose-verbosity` from its options.
    is_default = name.partition("-with-")[0] == "default"
    forced_seed = core.global_force_seed
    return Profile(
        max_examples=profile.max_examples,
        is_randomized=not (is_default or profile.derandomize),
        reuses=Phase.reuse in profile.phases,
        generates=Phase.generate in profile.phases,
        shrinks=Phase.shrink in profile.phases,
        forced_seed=zlib.crc32(forced_seed.encode()) if isinstance(forced_seed, str) else forced_seed,
    )


def get_storage_directory() -> str:
    """Return the directory in which Hypothesis keeps its default database and its caches."""
    return str(Path(os.environ.get("HYPOTHESIS_STORAGE_DIRECTORY") or ".hypothesis").absolute())


def open_database(storage_directory: str) -> Any:
    """Return the `ExampleDatabase` of the active profile, or None. The default one is in `storage_directory`."""
    from hypothesis import configuration, settings

    profile = settings.get_profile(settings.get_current_profile_name())
    # A worker's own storage directory is temporary.
    if "HYPOTHESIS_STORAGE_DIRECTORY" not in os.environ or storage_directory == get_storage_directory():
        return profile.database
    configuration.set_hypothesis_home_dir(storage_directory)
    try:
        return profile.database
    finally:
        configuration.set_hypothesis_home_dir(None)


@run_in_runtime_process
def open_runtime_database(storage_directory: str) -> Any:
    """Call `open_database` in the interpreter that imports the user's code."""
    return open_database(storage_directory)
