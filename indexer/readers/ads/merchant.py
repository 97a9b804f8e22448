"""Google Merchant Center product feeds: the native ad schema, extended with the feed's attributes."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from indexer.domain.records import Ad
from indexer.domain.values import format_value, parse_ad_text, parse_flag, parse_label, parse_text, validate_not_rounded
from indexer.readers.ads.supplement import AdBuilder
from indexer.readers.columns import normalize_column_name
from indexer.readers.dialect import Dialect
from indexer.readers.fields.lists import parse_items
from indexer.readers.fields.placeholders import NULL_MARKERS
from indexer.readers.schemas import Field, Schema, get_schema

_ATTRIBUTE_FIELDS = (
    *("brand", "mpn", "gtin", "condition", "color", "size", "material", "pattern", "gender", "age_group"),
    *("product_type", *(f"custom_label_{number}" for number in range(5))),
)
_REQUIRED_FEED_COLUMNS = {"imagelink", "availability"}
_FEED_COLUMNS = _REQUIRED_FEED_COLUMNS | {"brand", "gtin", "mpn", "itemgroupid", "condition", "googleproductcategory"}
_RESTRICTION_COLUMNS = {"pause", "excludeddestination", "shoppingadsexcludedcountry"}
"""These restrict an ad, so a file that has one is always read as a feed."""
_NATIVE_COLUMNS = {"bid", "keywords", "negatives", "advertiser", "body", "family"}
"""A file with one of these is a feed only if it also has the columns that Google requires."""
_AD_DESTINATIONS = frozenset({"shoppingads", "displayads", "shopping"})
"""The paid destinations. Excluding free listings implies nothing about ads."""
_SEPARATOR_PATTERN = re.compile(r"[,;|]")
_MAX_GTIN_DIGITS = 14


def is_feed(column_names: Sequence[str]) -> bool:
    """Return whether `column_names` identify a product feed, rather than the native format."""
    columns = set(map(normalize_column_name, column_names))
    if "id" in columns and not columns.isdisjoint(_RESTRICTION_COLUMNS):
        return True
    feed_columns = columns & _FEED_COLUMNS
    is_conclusive = feed_columns >= _REQUIRED_FEED_COLUMNS or (bool(feed_columns) and "adult" in columns)
    return "link" in columns and (is_conclusive or (len(feed_columns) > 1 and columns.isdisjoint(_NATIVE_COLUMNS)))


def build_schema(dialect: Dialect, ad_builder: AdBuilder, loaded_from: str) -> Schema:
    """Return the schema that parses a feed's rows into ads. `loaded_from` is the default of `Ad.loaded_from`."""
    native = get_schema(Ad, dialect)
    fields = {
        **native.fields,
        "body": Field(parse_ad_text, f"{native.fields['body'].synonyms}, summary, content"),
        "url": replace(native.fields["url"], parse=_parse_link),
        "image": replace(native.fields["image"], parse=_parse_first_label),
        "category": Field(_parse_first_label),
        "ads_redirect": Field(_parse_link, "adwords redirect"),
        "sale_price": Field(parse_label),
        "sale_price_effective_date": Field(parse_label),
        "google_product_category": Field(_parse_first_label),
        "pause": Field(_parse_pause, affects_spend=True),
        "adult": Field(parse_flag, affects_spend=True),
        "excluded_destination": Field(_split_labels, "excluded destinations", affects_spend=True),
        "shopping_ads_excluded_country": Field(_split_labels, "shopping ads excluded countries", affects_spend=True),
        **dict.fromkeys(_ATTRIBUTE_FIELDS, Field(_parse_labels, null_markers=NULL_MARKERS)),
        "mpn": Field(_parse_product_codes),
        "gtin": Field(_parse_gtins),
    }
    return replace(native, fields=fields, build=partial(_build_ad, ad_builder, loaded_from))


def _build_ad(ad_builder: AdBuilder, loaded_from: str, fields: dict[str, Any]) -> Ad:
    fields.setdefault("loaded_from", loaded_from)
    attributes = {name: fields.pop(name) for name in _ATTRIBUTE_FIELDS if name in fields}
    fields["attributes"] = attributes | fields["attributes"] if "attributes" in fields else attributes
    if "extra" in fields:
        fields["extra"] = {name.removeprefix("g:"): value for name, value in fields["extra"].items()}
    category = fields.pop("google_product_category", "")
    if category.isdecimal():  # An id in Google's taxonomy, which would match no page's category.
        fields.setdefault("extra", {})["google_product_category"] = category
        category = ""
    if category := category or attributes.get("product_type", ("",))[0]:
        fields.setdefault("category", category)
    if "ads_redirect" in fields:
        fields["url"] = fields.pop("ads_redirect")
    if "sale_price" in fields or "sale_price_effective_date" in fields:
        _apply_sale_price(fields)
    if fields.pop("adult", False):
        fields["targeting"] = fields.get("targeting", {}) | {"adult": ("yes",)}
    if countries := fields.pop("shopping_ads_excluded_country", ()):
        excluded = fields.setdefault("excluded", {})
        excluded["location"] = (*excluded.get("location", ()), *countries)
    destinations = fields.pop("excluded_destination", ())
    is_excluded = destinations and not _AD_DESTINATIONS.isdisjoint(map(normalize_column_name, destinations))
    is_paused = fields.pop("pause", False)
    return ad_builder.build_vendor_ad(
        fields, ["destination"] if is_excluded else (), ["by the feed"] if is_paused else ()
    )


def _apply_sale_price(fields: dict[str, Any]) -> None:
    """A sale with dates may end while the ad is still served, so such an ad keeps its regular price."""
    extra = fields.setdefault("extra", {})
    if "sale_price_effective_date" in fields or not re.search("[1-9]", fields["sale_price"]):
        extra |= {name: fields.pop(name) for name in ("sale_price", "sale_price_effective_date") if name in fields}
        return
    if "price" in fields:
        extra["usual_price"] = fields["price"]
    fields["price"] = fields.pop("sale_price")


def _parse_link(value: object) -> str | None:
    link = parse_label(value)
    if link and "/" not in link and (" " in link or "." not in link):
        raise ValueError(f"{format_value(link)} isn't a URL; the row's columns may have shifted")
    return link


def _parse_first_label(value: object) -> str | None:
    return parse_label(value[0] if isinstance(value, list) else value)


def _parse_labels(value: object) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(dict.fromkeys(filter(None, map(parse_label, parse_items(value)))))
    return (label,) if (label := parse_label(value)) else ()


def _split_labels(value: object) -> tuple[str, ...]:
    return _parse_labels([item for label in _parse_labels(value) for item in _SEPARATOR_PATTERN.split(label)])


def _parse_product_codes(value: object) -> tuple[str, ...]:
    return tuple(map(validate_not_rounded, _parse_labels(value)))


def _parse_gtins(value: object) -> tuple[str, ...]:
    if isinstance(value, str) and value.isdecimal() and len(value) <= _MAX_GTIN_DIGITS:
        return (value,)
    return _split_labels(list(_parse_product_codes(value)))


def _parse_pause(value: object) -> bool:
    word = parse_text(value).lower()
    try:
        return word in ("ads", "all") or parse_flag(word)
    except ValueError:
        raise ValueError(f"{format_value(value)} is unknown; expected ads, all or an empty value") from None
