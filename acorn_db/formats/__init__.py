"""Spark's rules for each file format, shared by files and by functions such as `from_json`."""
