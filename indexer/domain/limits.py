"""Limits that readers, models, serving and the service share."""

MIN_BID, MAX_BID = 1e-6, 1e9
"""Relevance times bid stays well within the range of the engine's 32-bit scores."""

LINK_CONTEXT_CHARACTERS = 80
"""Characters on each side of a link that make its context: about a dozen words."""

MAX_ID_BYTES = 512
"""The engine's limit for a document id."""
MAX_LABEL_BYTES = 8_000
"""A label is indexed as one term, for which Lucene allows 32,766 bytes."""
MAX_TEXT_CHARACTERS = 1_000_000
MAX_PAGE_LENGTH = 25_000_000
"""In characters of text, or in bytes of an HTML file."""
MAX_NESTING_DEPTH = 32
