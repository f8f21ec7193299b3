"""Arithmetic, rounding, bits and random values."""
