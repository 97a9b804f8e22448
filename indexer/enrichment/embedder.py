"""Computes the document fields that need the encoder. A text that an index already has them for is not re-encoded."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from indexer.client.engine import Engine
from indexer.client.search import search_hits
from indexer.domain.records import Ad, Page
from indexer.domain.types import Json
from indexer.encoders import Encoder, require_matching_encoder
from indexer.encoders.static import Matrix
from indexer.enrichment.ad_text import get_ad_text
from indexer.enrichment.page_profiles import build_analysis_fields
from indexer.models.profiles.analysis import get_page_text
from indexer.models.profiles.analyzer import analyze_pages
from indexer.models.profiles.classifiers import compute_classifier_version
from indexer.numeric.vectors import encode_stored_vector
from indexer.storage.generations import Generation


@dataclass
class Embedder:
    """Embeds ads and analyzes pages. A page's analysis is first looked up by its `text_hash`."""

    engine: Engine
    encoder: Encoder
    fingerprint: str
    """The fingerprint of the required model. The encoder is not loaded while stored vectors suffice."""
    indices: list[str]
    """The indices that are searched for stored analyses, in order."""

    @classmethod
    def for_generation(cls, engine: Engine, encoder: Encoder, meta: Json, sources: Sequence[Generation]) -> Self | None:
        """Return an embedder that reuses the vectors of `sources`, or None if `meta` says to store no vectors."""
        indices = dict.fromkeys(source.name for source in sources if source.meta["encoder"] == meta["encoder"])
        return cls(engine, encoder, meta["encoder"], list(indices)) if meta["encoder"] else None

    def compute_ad_vectors(self, ads: Sequence[Ad]) -> Matrix:
        """Return one row per ad. Embedding an ad takes less time than fetching its stored vector would."""
        require_matching_encoder(self.encoder, self.fingerprint)
        details = [get_ad_text(ad)[len(ad.title) + 1 :] for ad in ads]
        return self.encoder.static.embed_ads([ad.title for ad in ads], details)

    def embed_ads(self, ads: Sequence[Ad]) -> list[Json]:
        """Return the `text_hash` and `vector` of each of `ads`. An ad with no known token has neither."""
        return [
            {"text_hash": self._compute_hash([get_ad_text(ad)]), "vector": encode_stored_vector(vector)}
            if vector.any()
            else {}
            for ad, vector in zip(ads, self.compute_ad_vectors(ads), strict=True)
        ]

    def analyze_pages(self, pages: Sequence[Page]) -> list[Json]:
        """Return the `text_hash`, `reading` and `vector` fields of each of `pages`."""
        version = compute_classifier_version()
        hashes = [self._compute_hash([version, str(len(page.title)), get_page_text(page)]) for page in pages]
        fields_by_hash: dict[str, Json] = {}
        for index in self.indices:
            fields_by_hash |= self._fetch_analyses(index, [*(set(hashes) - fields_by_hash.keys())])
        missing = {key: page for key, page in zip(hashes, pages, strict=True) if key not in fields_by_hash}
        if missing:
            require_matching_encoder(self.encoder, self.fingerprint)
            analyses = analyze_pages([*missing.values()], self.encoder)
            fields_by_hash.update(zip(missing, map(build_analysis_fields, analyses), strict=True))
        return [fields_by_hash[text_hash] | {"text_hash": text_hash} for text_hash in hashes]

    def _compute_hash(self, passages: Sequence[str]) -> str:
        return hashlib.blake2b("\n".join([self.fingerprint, *passages]).encode(), digest_size=12).hexdigest()

    def _fetch_analyses(self, index: str, hashes: list[str]) -> dict[str, Json]:
        if not hashes:
            return {}
        body = {
            "size": len(hashes),
            "query": {"bool": {"filter": [{"terms": {"text_hash": hashes}}]}},
            "collapse": {"field": "text_hash"},
            "_source": {"includes": ["reading", "vector"]},
        }
        return {hit["fields"]["text_hash"][0]: hit["_source"] for hit in search_hits(self.engine, index, body)}
