"""File formats on DuckDB. `files` is the way in; a format is one module and one entry in its table."""
