"""Turns parsed SQL queries into relations."""
