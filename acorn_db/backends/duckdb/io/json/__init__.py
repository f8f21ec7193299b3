"""Reads and writes JSON files on DuckDB."""
