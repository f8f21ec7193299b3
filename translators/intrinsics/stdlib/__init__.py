"""Intrinsics for built-ins and small modules of the standard library."""
