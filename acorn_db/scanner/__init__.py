"""`acorn-db scan`: finds UDFs and unsupported calls in source code, without running it."""
