"""Intrinsics: the SQL translations of Python's builtins and library functions, in a folder for each family."""
