"""Rewrites that run after the cache, and prepare a plan for an engine."""
