"""Calls users' Python functions."""
