"""Tokenize a DataFrame in a Spark ML pipeline, and audit the column that it wrote."""

import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.needs("java", "pyspark")

TOKENIZER = str(Path(__file__).parents[2] / "fixtures/wordpiece/tokenizer.json")


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.master("local[2]").getOrCreate() as session:
            yield session


def test_saved_pipeline_output_passes_diff(spark, tmp_path):
    from pyspark.ml import Pipeline, PipelineModel
    from pyspark.ml.feature import SQLTransformer

    from tokconform import load
    from tokconform.spark import TextEncoder, diff_dataframe

    reviews = spark.createDataFrame([(5, "the water is low"), (1, None), (3, "")], "stars int, text string")
    encoder = TextEncoder().setInputCol("text").setOutputCol("encoded").setName(TOKENIZER)
    count = SQLTransformer(statement="SELECT *, array_size(encoded.ids) AS length FROM __THIS__")
    Pipeline(stages=[encoder, count]).fit(reviews).save(str(tmp_path / "model"))

    encoded = PipelineModel.load(str(tmp_path / "model")).transform(reviews)

    ids = load(TOKENIZER).encode("the water is low")
    first, null, empty = encoded.collect()
    assert first.encoded.asDict() == {"ids": ids, "type_ids": [0] * len(ids), "attention_mask": [1] * len(ids)}
    assert (first.stars, first.length, null.encoded, empty.length) == (5, len(ids), None, 2)

    report = diff_dataframe(encoded, "column:encoded", TOKENIZER)
    assert report.ok and (report.corpus.texts, report.corpus.differing) == (2, 0)
