"""Labelled data: relevance judgments, spelling corrections and taxonomies."""
