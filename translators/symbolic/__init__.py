"""Executes bytecode symbolically."""
