"""The only code that knows which CPython is running."""
