"""The parts of single pages: their cached computations and their layout."""
