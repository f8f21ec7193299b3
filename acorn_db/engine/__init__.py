"""The pipeline that takes a plan to its rows, with its settings and records."""
