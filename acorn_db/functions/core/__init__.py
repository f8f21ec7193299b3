"""Columns, operators, conditionals and the session's values."""
