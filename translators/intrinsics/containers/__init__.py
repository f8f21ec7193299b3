"""Intrinsics for lists, tuples, dicts and sets."""
