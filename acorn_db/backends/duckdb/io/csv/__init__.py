"""Reads and writes CSV files on DuckDB."""
