"""Trains the relevance model for typed queries."""
