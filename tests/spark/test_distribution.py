"""An executor loads the same tokenizer as the driver."""

import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.corpus.inputs import FIXTURES
from tokconform.source import Source

pytestmark = pytest.mark.needs("pyspark")


def test_distributed_source_keeps_its_class_normalizer_and_named_templates(tmp_path):
    from tokconform.spark.distribution import distribute_source

    directory = Path(FIXTURES, "wordpiece").copy(tmp_path / "model")
    (directory / "additional_chat_templates").mkdir()
    (directory / "additional_chat_templates/tool_use.jinja").write_text("{{ tools }}")
    archives = []
    spark = SimpleNamespace(sparkContext=SimpleNamespace(listArchives=archives, addArchive=archives.append))
    source = Source("model", base=tmp_path, class_name="BertTokenizer", normalizer="py:rules.py:fold")

    distributed = distribute_source(spark, source)

    assert (distributed.class_name, distributed.normalizer) == ("BertTokenizer", "py:rules.py:fold")
    assert distributed.normalizer_base == tmp_path
    with zipfile.ZipFile(archives[0]) as archive:
        assert {"tokenizer.json", "additional_chat_templates/tool_use.jinja"} <= set(archive.namelist())
