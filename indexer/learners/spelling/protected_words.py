"""Protects the words of updated ads from correction, until the speller is refitted."""

from collections.abc import Iterable

import msgspec

from indexer.domain.records import Ad
from indexer.enrichment.ad_text import get_ad_text, get_protected_text
from indexer.enrichment.speller import PROTECTED_WORDS_FAMILY, load_protected_words, load_speller
from indexer.models.spelling.tokens import tokenize_folded
from indexer.storage import model_store
from indexer.storage.lease import Lease
from indexer.storage.store import Store

_MAX_PROTECTED_WORDS = 200_000


def add_protected_words(store: Store, model_id: str, ads: Iterable[Ad]) -> None:
    """Publish as protected the names in `ads`, and their words that the speller `model_id` does not know."""
    speller = load_speller(store, model_id)
    words: set[str] = set()
    text_words: set[str] = set()
    for ad in ads:
        words.update(tokenize_folded(get_protected_text(ad)))
        text_words.update(tokenize_folded(get_ad_text(ad)))
    words |= {word for word in text_words if not speller.is_known_word(word)}
    with Lease(store, PROTECTED_WORDS_FAMILY, blocking=True):  # Updates may run concurrently.
        existing_words = load_protected_words(store, model_store.get_current_models(store).get(PROTECTED_WORDS_FAMILY))
        if new_words := {word for word in words if word.isalpha()} - existing_words:
            retained_words = [*sorted(new_words), *sorted(existing_words)][:_MAX_PROTECTED_WORDS]
            model_store.publish_model(store, PROTECTED_WORDS_FAMILY, msgspec.json.encode(retained_words))
