"""Intrinsics for numbers, decimals and NumPy arrays."""
