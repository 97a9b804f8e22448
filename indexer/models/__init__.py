"""Algorithms with no I/O: page profiles, spelling, categories and segments."""
