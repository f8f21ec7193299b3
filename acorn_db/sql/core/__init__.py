"""`SparkContext`, RDDs, broadcasts and accumulators."""
