"""Applies published models to a record. Indexing and serving share this package."""
