"""Spark's data types, rows and variants."""
