"""The fields of an ad that the relevance model reads. They depend on the ad alone."""

import base64
from collections.abc import Sequence

from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.models.relevance.first_pass import compute_priors, compute_term_features
from indexer.models.relevance.signature import IS_HEAD, analyze_ad


def build_relevance_fields(ad: Ad, corrected_words: Sequence[str] = ()) -> Json:
    """Return the fields of `ad`. `corrected_words` are the speller's corrections of its text."""
    ad_terms = analyze_ad(ad, corrected_words)
    fields = {
        "signature": base64.b64encode(ad_terms.encode_signature()).decode(),
        "query_terms": compute_term_features(ad, ad_terms),
        "priors": compute_priors(ad),
        "head_noun": next((token.word for token in ad_terms.title if ad_terms.flags[token.term] & IS_HEAD), ""),
    }
    return fields if ad_terms.price is None else fields | {"price_amount": ad_terms.price}
