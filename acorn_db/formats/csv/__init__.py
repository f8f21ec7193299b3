"""Spark's rules for reading and writing CSV."""
