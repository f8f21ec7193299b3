"""Asks Z3 whether a translation is right, and whether one predicate implies another."""
