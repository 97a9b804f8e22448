"""The relevance model for typed queries: text analysis, term statistics, features and learned weights."""
