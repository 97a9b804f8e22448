"""Fits the ads' vocabulary during a rebuild. Like the site's statistics, it is unchanged until the next one."""

from contextlib import suppress

from indexer.domain.errors import EngineError, NotFoundError
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.enrichment.embedder import Embedder
from indexer.enrichment.neighbour_search import NEIGHBOUR_COUNT
from indexer.indexing.spool import Spool
from indexer.models.profiles.vocabulary import AD_SAMPLE_SIZE, AdVocabulary
from indexer.storage import model_store
from indexer.storage.generations import Generations

MAX_ADS_WITHOUT_VOCABULARY = NEIGHBOUR_COUNT
"""The first pass returns an inventory of this size whole."""


def fit_vocabulary(
    generations: Generations,
    spool: Spool[Ad],
    embedder: Embedder | None,
    text_digest: str,
    progress: ProgressReporter,
) -> Json:
    """Fit and save a vocabulary, and return the `_meta` entry with its id. Return no entry if the ads need none.

    The live generation's is reused if it has the same `text_digest`, as after a change of bids.
    """
    if embedder is None or len(spool) <= MAX_ADS_WITHOUT_VOCABULARY:
        return {}
    live = generations.get_live()
    if live and (live.meta["texts"], live.meta["encoder"]) == (text_digest, embedder.fingerprint):
        with suppress(KeyError, NotFoundError, EngineError):  # A missing or corrupt model is refitted.
            model_store.load_model(generations.store, live.meta["vocabulary"])
            return {"vocabulary": live.meta["vocabulary"]}
    sample = list(spool.sample_records(AD_SAMPLE_SIZE))
    progress("Learning the ads' words", None)
    vocabulary = AdVocabulary.fit([ad.title for ad in sample], embedder.compute_ad_vectors(sample))
    return {"vocabulary": model_store.save_model(generations.store, "vocabulary", vocabulary.to_bytes())}
