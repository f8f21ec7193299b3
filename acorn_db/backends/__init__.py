"""The back ends, which write plans as SQL and run them on DuckDB or on Spark."""
