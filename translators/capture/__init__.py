"""Copies and fingerprints a function, and judges whether it is pure."""
