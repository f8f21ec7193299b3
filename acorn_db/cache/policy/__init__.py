"""Decides what to store."""
