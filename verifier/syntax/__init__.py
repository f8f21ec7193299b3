"""Reads SQL text back into trees."""
