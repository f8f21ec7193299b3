"""Resolves names and types by Spark's rules, turning syntax into plans."""
