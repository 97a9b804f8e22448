"""Tokenization, sentence splitting and language detection."""
