"""Partial optimisation: only the rules that make plans canonical."""
