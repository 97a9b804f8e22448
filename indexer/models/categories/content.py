"""Features of a page's own content, which are available before it has any incoming links or clicks."""

import hashlib
from collections.abc import Iterator, Sequence

import msgspec

from indexer.domain.limits import LINK_CONTEXT_CHARACTERS
from indexer.domain.records import Page
from indexer.models.categories.hashing import count_character_ngrams, count_words
from indexer.models.categories.page_resolver import strip_url
from indexer.numeric.matrices import SparseMatrix

CONTENT_FIELDS = ("text", "title", "opening", "url", "url shape")
MAX_TEXT_CHARACTERS = 20_000
"""A page's topic is evident within this prefix."""
_OPENING_CHARACTERS = 250
"""The first lines indicate the type of page, and would be diluted in the full text."""
_MAX_URL_CHARACTERS = 300


def count_field_terms(pages: Sequence[Page]) -> dict[str, SparseMatrix]:
    """Return the hashed term counts of `pages` for each of `CONTENT_FIELDS`."""
    urls = [(page.url or page.id)[:_MAX_URL_CHARACTERS] for page in pages]
    counts = (
        count_words([f"{page.title} {page.author or ''} {page.text[:MAX_TEXT_CHARACTERS]}" for page in pages]),
        count_words([page.title[:_OPENING_CHARACTERS] for page in pages], bigrams=True),
        count_words([page.text[:_OPENING_CHARACTERS] for page in pages], bigrams=True),
        count_character_ngrams([strip_url(url) for url in urls]),
        count_words([url and _describe_url_shape(url) for url in urls], bigrams=True),
    )
    return dict(zip(CONTENT_FIELDS, counts, strict=True))


def _describe_url_shape(url: str) -> str:
    """Return the path's words, with tokens for its depth and last segment. Stored models depend on these tokens."""
    path = strip_url(url).partition("/")[2]
    last_segment = path.rpartition("/")[2]
    ending = "file" if "." in last_segment else "user" if last_segment.startswith("~") else "folder"
    return f"{path.replace('~', ' tilde ').replace('/', ' slash ')} ends{ending} depth{'x' * path.count('/')}"


def iter_link_contexts(page: Page) -> Iterator[str]:
    """Yield each link's extended anchor text: its `context`, or else the page's text around its anchor."""
    text, anchor_end = page.text[:MAX_TEXT_CHARACTERS], 0
    for link in page.links:
        if link.context or not link.anchor:
            yield link.context
        elif (offset := text.find(link.anchor, anchor_end)) >= 0 or (offset := text.find(link.anchor)) >= 0:
            anchor_end = offset + len(link.anchor)
            yield text[max(0, offset - LINK_CONTEXT_CHARACTERS) : anchor_end + LINK_CONTEXT_CHARACTERS]
        else:
            yield link.anchor


def hash_json(value: object) -> int:
    """Return a stable signed 64-bit hash of the JSON encoding of `value`."""
    return int.from_bytes(hashlib.blake2b(msgspec.json.encode(value), digest_size=8).digest(), signed=True)


def compute_fingerprint(page: Page) -> int:
    """Return a hash of every field of `page` from which its category is inferred."""
    return hash_json([page.id, page.url, page.title, page.text, page.author, page.links])
