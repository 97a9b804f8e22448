"""Parses an ad's row: headlines, descriptions and their pins."""

import re
from collections.abc import Mapping

from indexer.domain.creatives import DESCRIPTION_POSITIONS, HEADLINE_POSITIONS
from indexer.domain.records import Asset
from indexer.domain.values import format_value, parse_label
from indexer.readers.campaigns.cells import CampaignRow
from indexer.readers.campaigns.facts import Creative, Fact, Facts
from indexer.readers.campaigns.statuses import parse_row_state
from indexer.readers.columns import normalize_column_name
from indexer.readers.fields.assets import parse_assets
from indexer.readers.fields.lists import JSON_LIST_PATTERN
from indexer.readers.formats.jsonl import parse_json

_FIXED_TYPE_PATTERN = re.compile("(expanded|standard)?text(ad)?|eta")
_RESPONSIVE_TYPE_PATTERN = re.compile("responsive(search|display)?(ad)?|rsa|ad")
_UNSUPPORTED_TYPE_PATTERN = re.compile(
    r"\b(ads?|video|image|call|app|shopping|dynamic|gmail|sitelink|callout)\b", re.IGNORECASE
)
_PLACEHOLDER_WITH_DEFAULT_PATTERN = re.compile(
    r"\{(?:keyword|param\d|customizer\.|location\(|if\(|=)[^{}]*?:([^{}:]*)\}", re.IGNORECASE
)
"""Dynamic text such as `{KeyWord:Red shoes}`, which is replaced by its default."""
_PLACEHOLDER_PATTERN = re.compile(
    r"\{(?:keyword|param\d|customizer\.|location\(|if\(|(?:global_)?countdown|=)", re.IGNORECASE
)


def has_headline(row: CampaignRow) -> bool:
    """Return whether any headline cell of `row` is non-empty."""
    return any(column.startswith("headline") and not column.endswith("position") for column in row)


def iter_ad_facts(row: CampaignRow, ad_type: str) -> Facts:
    """Yield the creative or the removal in `row`, and notes on what is ignored. Raise `ValueError` if it is invalid."""
    normalized_type, state = normalize_column_name(ad_type), parse_row_state(row, "ad status")
    is_fixed = bool(_FIXED_TYPE_PATTERN.fullmatch(normalized_type))
    if ad_type and not is_fixed and not _RESPONSIVE_TYPE_PATTERN.fullmatch(normalized_type):
        is_unsupported = _UNSUPPORTED_TYPE_PATTERN.search(ad_type.replace("_", " "))
        if not is_unsupported or re.search("responsivesearch|textad", normalized_type):
            raise ValueError(f"the ad type {format_value(ad_type)} is unknown; the row's columns may have shifted")
        yield Fact("account", "note", ("Ads ignored, since only text ads are read", ad_type))
        return
    headlines = _parse_row_assets(row, "headline", HEADLINE_POSITIONS)
    descriptions = _parse_row_assets(row, "description", DESCRIPTION_POSITIONS)
    unresolved = {asset for asset in (*headlines, *descriptions) if _PLACEHOLDER_PATTERN.search(asset.text)}
    for asset in sorted(unresolved, key=str):
        if is_fixed or asset.pin:
            raise ValueError(f"{format_value(asset.text)} is fixed or pinned, but its placeholder has no default")
        yield Fact("account", "note", ("Assets omitted, since a placeholder has no default", asset.text))
    headlines = tuple(asset for asset in headlines if asset not in unresolved)
    ad_id = row.get("ad id") or row.get("id", "")
    if not headlines:
        if state != "removed":
            raise ValueError("the ad has no headline")
        if ad_id:
            yield Fact("group", "removed ad", ad_id)
        return
    url = row.parse_cell("final url", parse_label) or row.parse_cell("destination url", parse_label)
    creative = Creative(
        id=ad_id,
        headlines=headlines,
        descriptions=tuple(asset for asset in descriptions if asset not in unresolved),
        responsive=not is_fixed,
        url=url and re.split(r";\s*(?=https?:)", url)[0].strip(),
        path="/".join(row[column] for column in ("path 1", "path 2") if column in row),
        paused=state != "active",
    )
    yield Fact("group", "ad", creative)


def _parse_row_assets(row: CampaignRow, asset_type: str, position_count: int) -> tuple[Asset, ...]:
    """Google has a numbered column for each asset. Microsoft has one column with a JSON list."""
    texts_and_pins: list[tuple[object, object]] = []
    column = f"{asset_type}s" if f"{asset_type}s" in row else asset_type
    if JSON_LIST_PATTERN.match(row.get(column, "")):
        for item in row.parse_cell(column, parse_json) or ():
            is_object = isinstance(item, Mapping)
            texts_and_pins.append((item.get("text"), item.get("pinnedField")) if is_object else (item, None))
    elif column in row:
        texts = [row[column]] if column == asset_type else re.split(r"[|\r\n]", row[column])
        texts_and_pins += [(text, None) for text in texts]
    numbered_columns = (f"{asset_type} {number}" for number in range(1, 16))
    texts_and_pins += [(row[name], row.get(f"{name} position")) for name in numbered_columns if name in row]
    try:
        items = [
            {"text": _apply_defaults(text), "pin": _normalize_pin(pin, asset_type)} for text, pin in texts_and_pins
        ]
        return parse_assets(position_count, items)
    except ValueError as error:
        raise ValueError(f"the {asset_type} {error}") from None


def _apply_defaults(text: object) -> str:
    return _PLACEHOLDER_WITH_DEFAULT_PATTERN.sub(r"\1", parse_label(text) or "")


def _normalize_pin(pin: object, asset_type: str) -> str:
    """Return the digits of `1`, `Headline1`, `H1` or `Position 1`, or an empty string for an unpinned asset."""
    text = (parse_label(pin) or "").lower()
    if text in ("none", "unpinned", "any"):
        return ""
    return re.sub(rf"^({asset_type}|{asset_type[0]}|position)[ _]?(?=\d)", "", text)
