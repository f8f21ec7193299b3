"""Holds entries in memory and on disk, evicts them, and checks that they are fresh."""
