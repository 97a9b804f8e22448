"""Parsers of structured field values: amounts, dates, lists, keywords and assets."""
