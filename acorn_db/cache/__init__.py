"""Keeps results, and rewrites later plans to read them."""
