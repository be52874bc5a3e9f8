"""Select an interpreter for a set of requirements, and install them with uv."""

import atexit
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
lazy import tomllib

lazy from packaging.version import Version
lazy from uv import find_uv_bin

from tokconform.adapter_runtime.errors import TokconformError

MIN_PYTHON_VERSION = (3, 10)
_PRINT_PATHS_SCRIPT = "import json, sys, sysconfig; print(json.dumps([sys.executable, sysconfig.get_path('purelib')]))"


def are_pinned(requirements: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[\w.\[\],-]+ *== *[\w.+!]+", requirement) for requirement in requirements)


@cache
def select_interpreter(requirements: tuple[str, ...], prefer_offline: bool) -> tuple[str, str]:
    """Return the newest interpreter that builds the fewest `requirements` from source, and its version if older.

    A package that has only an sdist counts the same for every version, so it does not affect the choice.
    """
    versions = [f"3.{minor}" for minor in range(sys.version_info.minor, MIN_PYTHON_VERSION[1] - 1, -1)]
    build_counts = {}
    for version in versions:
        with suppress(TokconformError):  # `requirements` have no solution for this version
            build_counts[version] = _count_source_builds(requirements, version, prefer_offline)
        if build_counts.get(versions[0]) == 0:
            break
    candidates = [version for version, count in build_counts.items() if count == min(build_counts.values())]
    if not candidates or candidates[0] == versions[0]:  # with no candidate, the installation reports the cause
        return sys.executable, ""
    for version in candidates:
        with suppress(TokconformError):
            # A pyenv shim runs only the selected version.
            path = _run_uv(["python", "find", "--system", "--no-project", version], env={"PYENV_VERSION": version})
            return path.strip(), version
    error_prefix = (
        f"cannot install {', '.join(requirements)}: there are wheels for Python {', '.join(candidates)} but not "
        f"{versions[0]}. Install one of those versions, since none was found and uv could not download one"
    )
    return install_requirements(candidates[0], (), False, error_prefix)[0], candidates[0]


def _count_source_builds(requirements: Sequence[str], version: str, prefer_offline: bool) -> int:
    command = ["pip", "compile", "--quiet", "--format=pylock.toml", f"--python={sys.executable}"]
    lock = _run_uv([*command, f"--python-version={version}", "-"], "", prefer_offline, "\n".join(requirements))
    return sum("sdist" in package and "wheels" not in package for package in tomllib.loads(lock).get("packages", ()))


@cache
def install_requirements(
    python: str, requirements: tuple[str, ...], prefer_offline: bool, error_prefix: str = ""
) -> tuple[str, str]:
    """Return the interpreter and the site-packages directory of an environment that has `requirements`."""
    error_prefix = error_prefix or f"cannot install {', '.join(requirements)}"
    script_arguments = ["-I", "-c", _PRINT_PATHS_SCRIPT]
    if Path(_run_uv(["cache", "dir"], error_prefix).strip()).exists():
        command = ["tool", "run", "--quiet", "--isolated", f"--python={python}"]
        command += [f"--with={requirement}" for requirement in requirements]
        output = _run_uv([*command, "python", *script_arguments], error_prefix, prefer_offline)
    else:  # caching is disabled, so uv would delete its temporary environment on exit
        directory = tempfile.mkdtemp(prefix="tokconform-")
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
        _run_uv(["venv", "--quiet", f"--python={python}", directory], error_prefix)
        if requirements:
            _run_uv(["pip", "install", "--quiet", f"--python={directory}", "--", *requirements], error_prefix)
        output = run_program([str(find_venv_interpreter(directory)), *script_arguments], error_prefix)
    executable, site_packages = json.loads(output.splitlines()[-1])
    return executable, site_packages


def resolve_release(requirement: str) -> str:
    """Return the newest release that satisfies `requirement` on the configured index, as `name==version`."""
    command = ["pip", "compile", "--quiet", "--no-deps", "--no-header", "--no-annotate", f"--python={sys.executable}"]
    return _run_uv([*command, "-"], f"cannot find a release of {requirement}", stdin=requirement).strip()


def list_releases(package: str, oldest: Version, newest: Version) -> list[Version]:
    """Return the releases of `package` from `oldest` to `newest`, without yanked ones and pre-releases in between.

    uv has no command that lists releases, so this resolves each one from its successor.
    """
    versions = [newest]
    while (version := Version(resolve_release(f"{package}<{versions[-1]}").partition("==")[2])) > oldest:
        versions.append(version)
    return [oldest, *reversed(versions)]


def find_venv_interpreter(directory: str) -> str | None:
    return shutil.which("python", path=os.pathsep.join(str(Path(directory, name)) for name in ("bin", "Scripts")))


def _run_uv(
    arguments: Sequence[str],
    error_prefix: str = "",
    prefer_offline: bool = False,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
) -> str:
    if not find_spec("uv"):
        raise TokconformError("building an environment needs uv. Install it with: pip install uv")
    # `--project` keeps the overrides and constraints of a project in the working directory from applying.
    uv_command = [find_uv_bin(), f"--project={tempfile.gettempdir()}"]
    if prefer_offline:
        with suppress(TokconformError):
            return run_program([*uv_command, "--offline", *arguments], error_prefix, stdin, env)
    return run_program([*uv_command, *arguments], error_prefix, stdin, env)


def run_program(
    command: Sequence[str], error_prefix: str, stdin: str = "", env: Mapping[str, str] | None = None
) -> str:
    """Return the stdout of `command`, or raise an error that starts with `error_prefix`."""
    try:
        process = subprocess.run(
            command, input=stdin, env={**os.environ, **(env or {})}, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise TokconformError(f"{error_prefix}: {error.strerror}.") from None
    if process.returncode:
        stderr = " ".join(process.stderr.split())
        if len(stderr) > 600:  # uv states its conclusion last
            stderr = f"{stderr[:300]} ... {stderr[-300:]}"
        raise TokconformError(f"{error_prefix}: {stderr}".removesuffix(": "))
    return process.stdout
