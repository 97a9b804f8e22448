"""The schema of each record type: its fields, their synonyms, and the constraints between fields."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Number
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from indexer.domain import creatives, values
from indexer.domain.limits import MAX_ID_BYTES
from indexer.domain.records import Ad, Keyword, Override, Page, Qrel, Query
from indexer.domain.urls import is_web_url, resolve_url
from indexer.readers.ads.provenance import SOURCE_PREFIXES
from indexer.readers.dialect import Dialect
from indexer.readers.fields import amounts, assets, dates, keywords, lists, targeting
from indexer.readers.fields.placeholders import ALL_NULL_MARKERS, NULL_MARKERS
from indexer.readers.pages.html import parse_html_page

MAX_CATEGORY_DEPTH = 10
MAX_CATEGORY_BYTES = 1_000


class Field(Struct, frozen=True):
    """How to find and parse one field."""

    parse: Callable[[Any], Any]
    synonyms: str = ""
    """Alternative column names, comma-separated, in order of precedence."""
    affects_spend: bool = False
    """Whether the field affects spend. If so, every column that matches it is read, and they must agree."""
    is_extra: Callable[[Any, Mapping[str, Any]], bool] | None = None
    """Given a value and the fields parsed so far, returns whether it is unrelated data, to be kept as an extra."""
    null_markers: frozenset[str] = ALL_NULL_MARKERS
    """The cells that mean "no value", if the schema `has_placeholders`."""


class Schema(Struct, frozen=True):
    """The fields of a record type, and how to build a record from them."""

    fields: Mapping[str, Field]
    required: tuple[tuple[str, ...], ...]
    """At least one field of each group must be present."""
    build: Callable[[dict[str, Any]], Any]
    """Builds the record from the parsed fields and `extra`."""
    fallback_fields: tuple[str, ...] = ()
    """Rare alternatives to a required field, which error messages omit."""
    has_placeholders: bool = False
    """Whether null markers and summary rows are recognized. A query may be any text, so its schema has none."""

    def describe_group(self, group: tuple[str, ...]) -> str:
        """Return the name of a required `group` for error messages, such as `id or url`."""
        return " or ".join(field for field in group if field not in self.fallback_fields)


_ID_NULL_MARKERS = NULL_MARKERS | {"None"}


def get_schema(record_type: type, dialect: Dialect) -> Schema:
    """Return the schema of `record_type`, which is `Ad`, `Page`, `Query` or `Qrel`."""
    schemas: dict[type, Schema] = {
        Ad: _build_ad_schema(dialect),
        Page: _PAGE_SCHEMA,
        Query: _QUERY_SCHEMA,
        Qrel: _QREL_SCHEMA,
    }
    return schemas[record_type]


def _build_ad_schema(dialect: Dialect) -> Schema:
    fields = {
        "id": Field(values.parse_id, "ad id, item id, product id, sku", null_markers=_ID_NULL_MARKERS),
        "title": Field(values.parse_ad_text, "headline", null_markers=NULL_MARKERS),
        "body": Field(values.parse_ad_text, "description, text"),
        "headlines": _build_assets_field("title", creatives.HEADLINE_POSITIONS),
        "descriptions": _build_assets_field("body", creatives.DESCRIPTION_POSITIONS),
        "url": Field(values.parse_label, "final url, landing page, link"),
        "image": Field(values.parse_label, "image url, image link"),
        "price": Field(values.parse_label),
        "advertiser": Field(values.parse_key, "advertiser name, advertiser id"),
        "family": Field(values.parse_key, "item group id"),
        "bid": Field(
            partial(amounts.parse_bid, dialect),
            "max cpc, max bid, cpc bid, bid amount, cpc, default max cpc, max cpc bid, default bid",
            affects_spend=True,
        ),
        "keywords": Field(partial(keywords.parse_keywords, dialect), "keyword", affects_spend=True),
        "negatives": Field(
            keywords.parse_negatives, "negative, negative keywords, negative keyword", affects_spend=True
        ),
        "match_type": Field(
            keywords.parse_type_words,
            "criterion type, keyword match type",
            affects_spend=True,
            is_extra=lambda value, row: "keywords" not in row,
        ),
        "status": Field(
            values.parse_status,
            "ad status, ad group status, campaign status, active, is active, enabled, is enabled",
            affects_spend=True,
        ),
        "paused": Field(values.parse_flag, "is paused, disabled, is disabled, deleted, is deleted", affects_spend=True),
        "start": Field(
            partial(dates.parse_start, dialect),
            "start date, start time, start at, starts, starts at, start on, starts on, date start, begin, begin date, "
            "valid from, campaign start, campaign start date",
            affects_spend=True,
        ),
        "end": Field(
            partial(dates.parse_end, dialect),
            "end date, end time, end at, ends, ends at, end on, ends on, date end, stop, stop date, valid to, "
            "valid until, until, expires, expires at, expires on, expiry, expiry date, expiration, expiration date, "
            "campaign end, campaign end date",
            affects_spend=True,
        ),
        "in_stock": Field(values.parse_in_stock, "availability, available, stock, stock status", affects_spend=True),
        "category": Field(values.parse_label),
        "attributes": Field(lists.parse_attributes),
        "targeting": Field(targeting.parse_targeting, affects_spend=True),
        "excluded": Field(targeting.parse_targeting, is_extra=lambda value, row: not lists.is_object(value)),
        "loaded_from": Field(
            values.parse_label, is_extra=lambda value, row: not str(value).startswith(SOURCE_PREFIXES)
        ),
        "original_id": Field(values.parse_identifier, is_extra=_is_foreign_original_id),
        "overrides": Field(
            _parse_overrides, is_extra=lambda value, row: values.parse_or_none(_parse_overrides, value) is None
        ),
    }
    return Schema(
        fields, (("id",), ("title", "headlines")), build_ad, fallback_fields=("headlines",), has_placeholders=True
    )


def _is_foreign_original_id(value: object, row: Mapping[str, Any]) -> bool:
    """A shop may have its own `original_id` column. An exported one is part of `id`, and has an advertiser."""
    return "advertiser" not in row or str(value).strip()[:50] not in row.get("id", "")


def _parse_overrides(value: object) -> tuple[Override, ...]:
    """Parse the `overrides` that `export` writes: a list, or a cell of JSON."""
    encoded = value if isinstance(value, str) else msgspec.json.encode(values.to_json_value(value))
    return msgspec.json.decode(encoded, type=tuple[Override, ...])


def _build_assets_field(single_field: str, position_count: int) -> Field:
    """Return an asset list's field. In a row with a title, only an unambiguous list makes the ad responsive."""
    parse = partial(assets.parse_assets, position_count)

    def is_extra(value: object, row: Mapping[str, Any]) -> bool:
        is_scalar = (
            isinstance(value, str | Number) and not lists.JSON_LIST_PATTERN.match(str(value)) and "\n" not in str(value)
        )
        return "title" in row and ((is_scalar and single_field in row) or values.parse_or_none(parse, value) is None)

    return Field(parse, is_extra=is_extra)


def build_ad(fields: dict[str, Any]) -> Ad:
    """Return the ad for the parsed `fields`, which it modifies. Raise `ValueError` if they are inconsistent."""
    if fields.pop("paused", False):
        fields["status"] = "paused"
    if "match_type" in fields:
        _apply_match_type(fields, fields.pop("match_type"))
    if "headlines" in fields or "descriptions" in fields:
        title, body = creatives.assemble_creative(fields.get("headlines", ()), fields.get("descriptions", ()))
        fields = {"title": title, "body": body} | fields
    for name in ("targeting", "excluded"):
        if name in fields:
            fields[name] = targeting.normalize_languages(fields[name])
    ad = Ad(**fields)
    if ad.start and ad.end and ad.end <= ad.start:
        raise ValueError(f"end ({ad.end}) isn't after start ({ad.start})")
    return ad


def _apply_match_type(fields: dict[str, Any], type_words: frozenset[str]) -> None:
    """Apply a match type column to the row's keywords, which it may turn into negatives."""
    match_type, parsed = keywords.get_match_type(type_words), map(Keyword.parse, fields.pop("keywords", ()))
    with_match_type = [
        Keyword(keywords.apply_match_type(keyword.notation, match_type), keyword.bid) for keyword in parsed
    ]
    if "negative" in type_words:
        fields["negatives"] = keywords.merge_negatives(
            fields.get("negatives", ()), (keyword.notation for keyword in with_match_type)
        )
    else:
        fields["keywords"] = tuple(dict.fromkeys(map(str, with_match_type)))


def _parse_page_category(value: object) -> str | None:
    """Every prefix of the path is rendered into each request for the page, so its size is bounded."""
    category = values.parse_label(value)
    if category and (category.count(" > ") >= MAX_CATEGORY_DEPTH or len(category.encode()) > MAX_CATEGORY_BYTES):
        limits = f"{MAX_CATEGORY_DEPTH} levels and {MAX_CATEGORY_BYTES:,} bytes"
        raise ValueError(f"must have at most {limits}, got {values.format_value(category)}")
    return category


def _build_page(fields: dict[str, Any]) -> Page:
    if html := fields.pop("html", ""):
        page = parse_html_page(html, url=fields.get("url"))
        fields = {name: getattr(page, name) for name in ("url", "title", "text", "author", "links")} | fields
    url = fields.get("url") or ""
    if "id" not in fields:
        if len(url.encode()) > MAX_ID_BYTES:
            raise ValueError(f"url is longer than {MAX_ID_BYTES} bytes, so the page needs an id of its own")
        fields["id"] = values.parse_identifier(url)
    if "links" in fields and is_web_url(url):
        fields["links"] = tuple(replace(link, url=resolve_url(url, link.url)) for link in fields["links"])
    return Page(**fields)


_PAGE_SCHEMA = Schema(
    {
        "id": Field(values.parse_id, "page id", null_markers=_ID_NULL_MARKERS),
        "url": Field(values.parse_label, "page url, permalink, link"),
        "title": Field(values.parse_text, "page title, headline", null_markers=NULL_MARKERS),
        "text": Field(values.parse_page_text, "body, content"),
        "html": Field(values.parse_page_text, "body html, content html"),
        "author": Field(values.parse_label),
        "links": Field(lists.parse_links),
        "category": Field(_parse_page_category),
        "sensitive": Field(
            values.parse_flag,
            "is sensitive, sensitive?, is sensitive?, sensitive flag, sensitive page, sensitive content",
            affects_spend=True,
        ),
    },
    (("id", "url"),),
    _build_page,
    has_placeholders=True,
)
_QUERY_SCHEMA = Schema(
    {"id": Field(values.parse_id, "query id, qid"), "text": Field(values.parse_text, "query, query text, search term")},
    (("id",), ("text",)),
    lambda fields: Query(id=fields["id"], text=fields["text"]),
)
_QREL_SCHEMA = Schema(
    {
        "query_id": Field(values.parse_id, "page id, qid, topic id, topic, query, page"),
        "ad_id": Field(values.parse_id, "doc id, docno, corpus id, product id, item id, ad"),
        "grade": Field(amounts.parse_grade, "relevance, rel, label, judgment, score"),
    },
    (("query_id",), ("ad_id",), ("grade",)),
    lambda fields: Qrel(query_id=fields["query_id"], ad_id=fields["ad_id"], grade=fields["grade"]),
)
