"""The fields by which a page's profile reads an ad, and refers to it as a stored candidate."""

import base64
import hashlib

from indexer.domain.records import Ad
from indexer.domain.types import Json
from indexer.enrichment.ad_text import get_ad_text

_MAX_HEADING_CHARACTERS = 300
_KEY_BYTES = 6
"""Eight characters. Among a million ads, one page in a million has a candidate whose key another text shares."""


def build_candidate_fields(ad: Ad) -> Json:
    """Return the `content_key` and the `heading` of `ad`: its advertiser and its title, on two lines.

    The heading is binary, since the engine returns binary doc values several times as fast as long keywords.
    """
    heading = "\n".join(" ".join(text[:_MAX_HEADING_CHARACTERS].split()) for text in (ad.advertiser or "", ad.title))
    return {"content_key": compute_content_key(ad), "heading": base64.b64encode(heading.encode()).decode()}


def compute_content_key(ad: Ad) -> str:
    """Return a digest of the text of `ad`. A new text invalidates its stored relevance, and a new bid does not."""
    digest = hashlib.blake2b(get_ad_text(ad).encode(), digest_size=_KEY_BYTES)
    return base64.urlsafe_b64encode(digest.digest()).decode()
