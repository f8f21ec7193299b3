"""Quoting, literals and shared fragments of SQL text."""
