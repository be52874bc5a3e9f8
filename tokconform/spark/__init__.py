"""Spark integration. Executors run the same checks as local workers."""

from tokconform.spark.comparison import check_dataframe, diff_dataframe
from tokconform.spark.encoder import TextEncoder

__all__ = ["TextEncoder", "check_dataframe", "diff_dataframe"]
