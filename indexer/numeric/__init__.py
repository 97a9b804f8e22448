"""Matrices, vectors, JIT compilation, array serialization and concurrent batch processing."""
