"""The names of the top-level `pyspark` module, which `import pyspark` returns after `activate()`."""

from acorn_db.datatypes.row import Row
from acorn_db.functions.core.session import SPARK_VERSION
from acorn_db.sql.context import HiveContext, SQLContext
from acorn_db.sql.core.accumulators import Accumulator, AccumulatorParam
from acorn_db.sql.core.broadcast import Broadcast
from acorn_db.sql.core.conf import SparkConf
from acorn_db.sql.core.context import SparkContext
from acorn_db.sql.core.files import SparkFiles
from acorn_db.sql.core.rdd import RDD
from acorn_db.sql.frame.storage_level import StorageLevel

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
