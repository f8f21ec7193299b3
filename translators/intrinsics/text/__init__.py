"""Intrinsics for text, bytes and regular expressions."""
