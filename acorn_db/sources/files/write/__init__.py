"""Stages the files of a write, and commits them."""
