"""A tokenizer as a stage of a Spark ML pipeline."""

from collections.abc import Iterator
from typing import Any

import pyarrow
from pyspark.ml import Transformer
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasInputCol, HasOutputCol
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql.types import ArrayType, LongType, StringType, StructField, StructType

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.corpus.stored import STORED_FIELDS, encode_stored_fields
from tokconform.source import Source
from tokconform.spark.distribution import create_executor_function, distribute_source, resolve_distributed_source

_ROWS_PER_CALL = 256


class TextEncoder(Transformer, HasInputCol, HasOutputCol, DefaultParamsReadable, DefaultParamsWritable):  # type: ignore[misc]
    """Append a struct of `ids`, `type_ids` and `attention_mask`, each `array<long>`. A null text yields null."""

    __module__ = "tokconform.spark"  # a saved pipeline stores this name, and must load in later releases

    name = Param(Params._dummy(), "name", "the tokenizer, as any spec", TypeConverters.toString)

    def __init__(self, *, inputCol: str | None = None, outputCol: str | None = None, name: str | None = None) -> None:
        super().__init__()
        params = {"inputCol": inputCol, "outputCol": outputCol, "name": name}
        self._set(**{key: value for key, value in params.items() if value is not None})

    def setInputCol(self, value: str) -> Any:
        return self._set(inputCol=value)

    def setOutputCol(self, value: str) -> Any:
        return self._set(outputCol=value)

    def setName(self, value: str) -> Any:
        return self._set(name=value)

    def getName(self) -> str:
        return str(self.getOrDefault(self.name))

    def encode(self, dataset: Any) -> Any:
        """Alias of `transform`."""
        return self.transform(dataset)

    def transformSchema(self, schema: Any) -> Any:
        for param in ("inputCol", "name"):
            if not self.isDefined(param):
                raise TokconformError(f"TextEncoder needs its {param}.")
        input_column, output_column = self.getInputCol(), self.getOutputCol()
        if input_column not in schema.names:
            raise TokconformError(f"there is no column {input_column!r}. The columns are {', '.join(schema.names)}.")
        if not isinstance(data_type := schema[input_column].dataType, StringType):
            raise TokconformError(f"the column {input_column!r} must be a string, and is {data_type.simpleString()}.")
        if output_column in schema.names:
            raise TokconformError(f"there is already a column {output_column!r}.")
        encoding_type = StructType([StructField(name, ArrayType(LongType())) for name in STORED_FIELDS])
        return StructType([*schema.fields, StructField(output_column, encoding_type)])

    def _transform(self, dataset: Any) -> Any:
        schema, spark = self.transformSchema(dataset.schema), dataset.sparkSession
        source = Source(self.getName())
        columns = self.getInputCol(), self.getOutputCol()
        return dataset.mapInArrow(
            create_executor_function(spark, _encode_partition, distribute_source(spark, source), *columns), schema
        )


def _encode_partition(batches: Any, source: Source, input_column: str, output_column: str) -> Iterator[Any]:
    """Yield `batches` with `output_column` appended. This runs on an executor, once per partition."""
    tokenizer = TokenizerUnderTest(resolve_distributed_source(source).load())
    encoding_type = pyarrow.struct([(name, pyarrow.list_(pyarrow.int64())) for name in STORED_FIELDS])
    for batch in batches:
        for start in range(0, batch.num_rows, _ROWS_PER_CALL):
            batch_slice = batch.slice(start, _ROWS_PER_CALL)
            texts = batch_slice[input_column].to_pylist()
            rows = iter(encode_stored_fields(tokenizer, [text for text in texts if text is not None]))
            yield batch_slice.append_column(
                output_column, pyarrow.array([None if text is None else next(rows) for text in texts], encoding_type)
            )
