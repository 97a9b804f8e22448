"""Records, limits, normalization and errors: the types and rules that every other package shares."""
