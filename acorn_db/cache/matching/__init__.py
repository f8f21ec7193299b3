"""Finds the entries that can answer a plan, and what to apply on top of them."""
