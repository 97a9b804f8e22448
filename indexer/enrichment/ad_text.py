"""The text of an ad, as the encoder and the models read it."""

from indexer.domain.records import Ad, Keyword

PROTECTED_ATTRIBUTES = ("brand", "mpn", "gtin")
"""The attributes whose values are names or product codes."""


def get_ad_text(ad: Ad) -> str:
    """Return the title, body, variants and keywords of `ad`, separated by newlines."""
    return "\n".join([ad.title, ad.body, *get_variants(ad), *(Keyword.parse(text).words for text in ad.keywords)])


def get_variants(ad: Ad) -> list[str]:
    """Return the headlines and descriptions of a responsive ad that are not in its title or body."""
    return [asset.text for asset in (*ad.headlines, *ad.descriptions) if asset.text not in f"{ad.title}\n{ad.body}"]


def get_protected_text(ad: Ad) -> str:
    """Return the advertiser, brand and product codes of `ad`, whose words are never corrected."""
    values = (value for name in PROTECTED_ATTRIBUTES for value in ad.attributes.get(name, ()))
    return " ".join([ad.advertiser or "", *values])
