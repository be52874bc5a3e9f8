"""Copy, edit and load the tokenizer files in fixtures/."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from tokenizers import Tokenizer
from transformers import AutoTokenizer

FIXTURES = Path(__file__).parents[2] / "fixtures"


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def write_json(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")


@contextmanager
def edit_json(path):
    content = read_json(path)
    yield content
    write_json(path, content)


def copy_pipeline(directory, name, **config):
    """Copy the pipeline `name` to tokenizer.json, and write `config` to tokenizer_config.json."""
    shutil.copy(FIXTURES / "pipelines" / f"{name}.json", directory / "tokenizer.json")
    defaults = {"tokenizer_class": "TokenizersBackend", "model_max_length": 512}
    write_json(directory / "tokenizer_config.json", defaults | config)


def copy_fixture(name, directory, **edits):
    """Copy the fixture `name`. Each keyword is the stem of a JSON file, and its value mutates that file's content."""
    shutil.copytree(FIXTURES / name, directory, dirs_exist_ok=True)
    for stem, edit in edits.items():
        path = directory / f"{stem}.json"
        content = read_json(path) if path.exists() else {}
        edit(content)
        write_json(path, content)


def load_fixture(name, directory, cls=AutoTokenizer, **edits):
    copy_fixture(name, directory, **edits)
    return cls.from_pretrained(str(directory))


def load_backend_fixture(name, directory, edit=lambda spec: None):
    """Load the fixture `name` as a `tokenizers.Tokenizer`, after `edit` has mutated its tokenizer.json."""
    copy_fixture(name, directory, tokenizer=edit)
    return Tokenizer.from_file(str(directory / "tokenizer.json"))
