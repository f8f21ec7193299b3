"""Runs plans on an in-process DuckDB."""
