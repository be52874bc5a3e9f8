"""Distribute this package and a tokenizer's files, so that executors need no installation and no Hub access."""

import hashlib
import io
import pickle
import shlex
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import pyspark

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.model_files import MAX_FILE_BYTES, WEIGHT_SUFFIXES
from tokconform.adapter_runtime.python_spec import split_words
from tokconform.runner.sides import ConfiguredSource
from tokconform.source import Source

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_HUB_ARGUMENTS = ("revision", "subfolder", "token", "cache_dir", "force_download")
"""Loader arguments that select the files to download on the driver. Executors must not apply them again."""


def create_executor_function(
    spark: Any, function: Callable[..., Iterator[Any]], *arguments: Any
) -> Callable[[Any], Iterator[Any]]:
    """Return a function for `mapInArrow` that calls `function(batches, *arguments)` on each partition."""
    package_files = {
        str(path.relative_to(_PACKAGE_DIRECTORY.parent)): path
        for path in _PACKAGE_DIRECTORY.rglob("*")
        if path.suffix in (".py", ".json")
    }
    archive_name = _upload_archive(spark, package_files)
    pickled_call = pickle.dumps((function, arguments))

    # Spark pickles a nested function by value. It must not reference tokconform, which is not yet on `sys.path`.
    def process_partition(batches: Any) -> Iterator[Any]:
        archive_directory = pyspark.SparkFiles.get(archive_name)
        if archive_directory not in sys.path:
            sys.path.insert(0, archive_directory)
        function, arguments = pickle.loads(pickled_call)
        yield from function(batches, *arguments)

    return process_partition


def distribute_source(spark: Any, source: Source) -> Source:
    """Upload the files of `source`, and return a source for executors to pass to `resolve_distributed_source`."""
    if isinstance(source, ConfiguredSource) and source.command:
        raise TokconformError(f"Spark runs both sides in its executors' own Python, and so cannot run {source}.")
    args = dict(source.args)
    if source.scheme == "py":
        location, *factory_arguments = split_words(source.target)
        file, _, name = location.rpartition(":")
        if not file.endswith(".py"):
            return source
        path = source.base / file
        spec = f"py:{shlex.join([f'{path.name}:{name}', *factory_arguments])}"
    elif fetched_path := _fetch_source_files(source):
        path = fetched_path
        spec = f"{source.scheme}:{'.' if path.is_dir() else path.name}"
        args = {name: value for name, value in args.items() if name not in _HUB_ARGUMENTS}
    else:
        return source
    files = {path.name: path}
    if path.is_dir():
        children = [*path.glob("*"), *path.glob("additional_chat_templates/*")]
        files = {child.relative_to(path).as_posix(): child for child in children if _should_distribute_file(child)}
    normalizer_base = (source.normalizer_base or source.base).absolute()
    base = Path(_upload_archive(spark, files))
    values = {field.name: getattr(source, field.name) for field in fields(Source)}
    values.update(spec=spec, args=args, base=base, normalizer_base=normalizer_base)
    return ConfiguredSource(**values, label=source.name, is_distributed=True)


def _should_distribute_file(path: Path) -> bool:
    return path.is_file() and path.suffix not in WEIGHT_SUFFIXES and path.stat().st_size <= MAX_FILE_BYTES


def resolve_distributed_source(source: Source) -> Source:
    """Return `source` with the executor's copy of its files as the base directory."""
    if isinstance(source, ConfiguredSource) and source.is_distributed:
        return replace(source, base=Path(pyspark.SparkFiles.get(str(source.base))).absolute())
    return source


def _fetch_source_files(source: Source) -> Path | None:
    """Return the local path of the files of `source`. A Hub model is downloaded once, on the driver."""
    if source.scheme == "hf" and (source.path is None or "subfolder" in source.args):
        files = source.load().files
        return files.directory if files else None
    if source.scheme == "tokenizers" and source.path is None:
        directory = tempfile.mkdtemp(dir=_get_temporary_directory().name)
        source.load().save(directory)
        return Path(directory)
    return source.path


def _upload_archive(spark: Any, files: Mapping[str, Path]) -> str:
    """Upload `files` as a zip archive and return its name, a content hash, so that duplicates are uploaded once."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name].read_bytes(), zipfile.ZIP_DEFLATED, 1)
    digest = hashlib.sha256(buffer.getbuffer()).hexdigest()[:16]
    path = Path(_get_temporary_directory().name, f"tokconform-{digest}.zip")
    if not any(uri.endswith(path.name) for uri in spark.sparkContext.listArchives):
        path.write_bytes(buffer.getbuffer())
        spark.sparkContext.addArchive(str(path))
    return path.name


@cache
def _get_temporary_directory() -> tempfile.TemporaryDirectory[str]:
    """Return a directory that lasts until the process exits, since an executor may fetch an archive at any time."""
    return tempfile.TemporaryDirectory(prefix="tokconform-")
