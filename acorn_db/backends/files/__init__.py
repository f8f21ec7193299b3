"""Warns of files that look misread."""
