"""Turns Python functions into guarded SQL by executing their bytecode symbolically."""
