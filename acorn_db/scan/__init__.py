"""`acorn-db scan`: judges the UDFs of a codebase from its text. None of it is imported or run."""
