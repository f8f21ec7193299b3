"""Decides whether one filter implies another."""
