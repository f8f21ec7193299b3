"""What `import pyspark` gives under `activate()`."""

from acorn_db.functions.session_names import SPARK_VERSION
from acorn_db.ir.row import Row
from acorn_db.sql.accumulators import Accumulator, AccumulatorParam
from acorn_db.sql.broadcast import Broadcast
from acorn_db.sql.persistence import StorageLevel
from acorn_db.sql.rdd import RDD
from acorn_db.sql.spark_conf import SparkConf
from acorn_db.sql.spark_context import SparkContext
from acorn_db.sql.spark_files import SparkFiles
from acorn_db.sql.sql_context import HiveContext, SQLContext

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "Broadcast",
    "HiveContext",
    "Row",
    "SQLContext",
    "SparkConf",
    "SparkContext",
    "SparkFiles",
    "StorageLevel",
]
__version__ = SPARK_VERSION
