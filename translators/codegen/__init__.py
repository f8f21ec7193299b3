"""Lowers a symbolic program to SQL."""
