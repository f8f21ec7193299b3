"""Spark SQL text: expressions become syntax, and queries relations. Only this package parses with sqlglot."""
