"""What SQL can do of Python's builtins and libraries: one definition each, by family."""
