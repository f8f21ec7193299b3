"""Databases, tables and views, and the statements that make, change and describe them."""
