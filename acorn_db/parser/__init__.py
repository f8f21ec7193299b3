"""Parses Spark SQL text into unresolved syntax."""
