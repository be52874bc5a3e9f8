"""Find and download the files of a model's snapshot in the Hugging Face Hub cache."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokconform.adapter_runtime.errors import NotEvaluated, describe_error
from tokconform.adapter_runtime.inputs import Options
from tokconform.adapter_runtime.model_files import MODEL_CONFIGS, ModelFiles


@dataclass(frozen=True)
class Snapshot(ModelFiles):
    """Model files that are downloaded on demand, with the `token` and `local_files_only` of `overrides`."""

    _missing_names: set[str] = field(default_factory=set, compare=False)

    def find_path(self, name: str) -> Path | None:
        if path := super().find_path(name):
            return path
        return None if name in self._missing_names else self._download_file(name)

    def _download_file(self, name: str) -> Path | None:
        import huggingface_hub

        root = _get_snapshot_root(self.directory)
        assert root
        location = {
            "repo_id": self.repository,
            "filename": (self.directory / name).relative_to(root).as_posix(),
            "revision": self.revision,
            "cache_dir": root.parents[2],
        }
        if huggingface_hub.try_to_load_from_cache(**location):
            return None  # the cache records that the file does not exist
        access_args = {key: self.overrides[key] for key in ("token", "local_files_only") if key in self.overrides}
        try:
            return Path(huggingface_hub.hf_hub_download(**location, **access_args))
        except Exception as error:  # the HTTP client's exceptions have no common base class
            responses = (getattr(cause, "response", None) for cause in (error, error.__cause__))
            is_not_found = any(getattr(response, "status_code", None) == 404 for response in responses)
            # The loader has already downloaded every tokenizer file that exists.
            if is_not_found or name not in MODEL_CONFIGS:
                self._missing_names.add(name)
                return None
            raise NotEvaluated(
                f"{name} is not in the cache and could not be downloaded. Run once with access to the Hub, "
                f"or specify a directory that contains the model's files. ({describe_error(error)[:120]})"
            ) from None


def find_snapshot(tokenizer: Any, args: Options | None) -> Snapshot | None:
    """Return the snapshot that a transformers tokenizer was loaded from. `args` is None if they are unknown."""
    repository = str(tokenizer.name_or_path)
    paths = [value for key, value in tokenizer.init_kwargs.items() if key.endswith("_file")]
    for path in (*paths, *_find_cached_files(tokenizer, args)):
        if isinstance(path, str) and (root := _get_snapshot_root(Path(path))):
            return Snapshot(Path(path).parent, repository, root.name, args or {})
    return None


def _find_cached_files(tokenizer: Any, args: Options | None) -> Iterable[object]:
    import huggingface_hub

    repository, known_args = str(tokenizer.name_or_path), args or {}
    if repository.count("/") > 1 or repository.startswith((".", "/")):
        return
    for name in ("tokenizer.json", "tokenizer_config.json", *tokenizer.vocab_files_names.values()):
        path = huggingface_hub.try_to_load_from_cache(
            repository,
            Path(known_args.get("subfolder") or "", name).as_posix(),
            cache_dir=known_args.get("cache_dir"),
            revision=known_args.get("revision"),
        )
        root = _get_snapshot_root(Path(path)) if isinstance(path, str) else None
        # If `args` is unknown, the revision is certain only when the cache has a single snapshot.
        if root and (args is not None or len(list(root.parent.iterdir())) == 1):
            yield path


def _get_snapshot_root(path: Path) -> Path | None:
    return next((directory for directory in (path, *path.parents) if directory.parent.name == "snapshots"), None)
