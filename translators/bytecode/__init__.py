"""Decodes and analyses bytecode. This is the only code that depends on the version of CPython."""
