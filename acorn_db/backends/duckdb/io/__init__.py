"""DuckDB's readers and writers."""
