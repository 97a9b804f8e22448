"""Builds the first pass's results without an engine."""

from indexer.domain.records import Ad
from indexer.enrichment.candidate_fields import compute_content_key
from indexer.models.profiles.neighbours import Neighbour
from indexer.models.relevance.signature import analyze_ad
from indexer.numeric.vectors import quantize_vector


def build_neighbour(title, advertiser="", vector=None):
    ad = Ad(id="a", title=title, advertiser=advertiser or None)
    vector_bytes = b"" if vector is None else quantize_vector(vector).tobytes()
    return Neighbour(compute_content_key(ad), title, advertiser, analyze_ad(ad).encode_signature(), vector_bytes)
