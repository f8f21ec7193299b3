"""Helpers that many functions share: coercion, casts and literals."""
