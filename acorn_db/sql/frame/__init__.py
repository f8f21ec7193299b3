"""The parts of `DataFrame`."""
