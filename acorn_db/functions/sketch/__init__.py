"""Functions that build and read sketches."""
