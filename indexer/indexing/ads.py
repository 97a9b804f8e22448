"""Converts ads to documents."""

from collections.abc import Mapping, Sequence

import msgspec

from indexer.client.search import get_sources
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.enrichment.ad_text import PROTECTED_ATTRIBUTES, get_ad_text, get_variants
from indexer.enrichment.brevity import encode_brevity
from indexer.enrichment.candidate_fields import build_candidate_fields
from indexer.enrichment.embedder import Embedder
from indexer.enrichment.relevance_fields import build_relevance_fields
from indexer.enrichment.rules import build_rule_fields, ensure_nested_limit
from indexer.indexing import vocabulary
from indexer.indexing.spool import Spool
from indexer.indexing.statistics import fit_statistics
from indexer.storage.generations import Generation, Generations, RecordKind
from indexer.storage.store import Store


class AdCollection:
    """The `RecordCollection` of ads."""

    kind: RecordKind = "ads"
    record_type = Ad

    def __init__(self, store: Store) -> None:
        self.generations = Generations(store, "ads")

    def embed_records(self, records: Sequence[Ad], embedder: Embedder | None) -> list[Json]:
        """Return each ad's vector fields, which are empty if `embedder` is None."""
        return embedder.embed_ads(records) if embedder else [{} for _ in records]

    def fit_generation_meta(self, spool: Spool[Ad], embedder: Embedder | None, progress: ProgressReporter) -> Json:
        """Return the ads' digest as `texts`, their `statistics`, and their `vocabulary` if they need one.

        While the digest is unchanged, no profile or model is stale.
        """
        digest = spool.compute_digest(lambda ad: f"{ad.id}\n{get_ad_text(ad)}\n{_get_labels(ad)}".encode())
        meta = vocabulary.fit_vocabulary(self.generations, spool, embedder, digest, progress)
        return {"texts": digest} | meta | fit_statistics(self.generations, spool, embedder, progress)

    def enrich_documents(self, records: Sequence[Ad], documents: Sequence[Json], generation: Generation) -> None:
        """Add the fields that derive from each ad, and raise the index's nested limit if they need it."""
        for ad, document in zip(records, documents, strict=True):
            document |= {"bid": ad.bid, "status": ad.status, "in_stock": ad.in_stock}  # Defaults too, for Kibana.
            document |= build_rule_fields(ad) | {"brevity": encode_brevity(get_ad_text(ad))}
            document |= build_relevance_fields(ad, document.get("corrected", ()))
            document |= build_candidate_fields(ad)
            if variants := get_variants(ad):
                document["variants"] = variants
        ensure_nested_limit(self.generations.store, generation.name, documents)

    def get_changed_texts(self, changes: Mapping[str, Ad | None]) -> list[str]:
        """Return the texts that `changes` would add to the live ads or remove from them."""
        live = get_sources(self.generations.store.engine, self.generations.alias, list(changes))
        old_texts = {(ad_id, get_ad_text(msgspec.convert(document, Ad))) for ad_id, document in live.items()}
        new_texts = {(ad.id, get_ad_text(ad)) for ad in changes.values() if ad}
        return [text for _, text in old_texts ^ new_texts]


def _get_labels(ad: Ad) -> list[object]:
    """Return the values of `ad`, other than its text, that the learners use."""
    return [ad.category, ad.advertiser, ad.url, *(ad.attributes.get(name) for name in PROTECTED_ATTRIBUTES)]
