"""Copies and fingerprints a function, and decides whether it is pure."""
