"""`Column` and Spark's functions, one definition each, by family."""
