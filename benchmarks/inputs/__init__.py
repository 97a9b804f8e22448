"""Benchmark inputs: the data sets of a directory, and seeded inputs of any size derived from them."""
