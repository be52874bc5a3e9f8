"""An offline Hugging Face Hub cache."""

import json
import shutil

OLD_COMMIT, NEW_COMMIT = "1" * 40, "2" * 40
CONFIG = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|endoftext|>"}


def create_hub_cache(fixtures_directory, cache_directory):
    """Create a hub cache with two revisions of `org/model`, and return the loader arguments that select it.

    The files of each revision are also in the subfolder `text`.
    """
    repository = cache_directory / "models--org--model"
    (repository / "refs").mkdir(parents=True)
    for ref, commit, fixture in (
        ("old", OLD_COMMIT, "byte-bpe/tokenizer.json"),
        ("main", NEW_COMMIT, "pipelines/qwen-2.json"),
    ):
        (repository / "refs" / ref).write_text(commit)
        for directory in (snapshot := repository / "snapshots" / commit, snapshot / "text"):
            directory.mkdir(parents=True)
            shutil.copy(fixtures_directory / fixture, directory / "tokenizer.json")
            (directory / "tokenizer_config.json").write_text(json.dumps(CONFIG))
            (directory / "config.json").write_text('{"model_type": "llama", "text_config": null}')
    return {"cache_dir": str(cache_directory), "local_files_only": True}
