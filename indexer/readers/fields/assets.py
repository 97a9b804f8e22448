"""Parses a responsive ad's headlines and descriptions."""

import re
from collections.abc import Mapping

from indexer.domain.records import Asset
from indexer.domain.values import decode_html, format_value, parse_label
from indexer.readers.fields.lists import parse_items

MAX_ASSETS = 100

_LINE_BREAK = re.compile(r"[\r\n]")  # An asset may contain ; and |, so only line breaks separate assets.


def parse_assets(position_count: int, value: object) -> tuple[Asset, ...]:
    """Return the distinct, non-empty assets in `value`. Raise `ValueError` for a pin outside 1..`position_count`."""
    assets = (_parse_asset(position_count, item) for item in parse_items(value, _LINE_BREAK, MAX_ASSETS))
    return tuple(dict.fromkeys(asset for asset in assets if asset.text))


def _parse_asset(position_count: int, item: object) -> Asset:
    if isinstance(item, Asset):
        item = {"text": item.text, "pin": item.pin}
    if not isinstance(item, Mapping):
        return Asset(decode_html(parse_label(item) or ""), None)
    if item.keys() - {"text", "pin"}:
        raise ValueError(f'holds {format_value(item)}; write it as {{"text": "Red shoes", "pin": 1}}')
    text, pin = decode_html(parse_label(item.get("text")) or ""), parse_label(item.get("pin"))
    if pin and not re.fullmatch(rf"[1-{position_count}](\.0+)?", pin):
        raise ValueError(
            f"pins {format_value(text)} to {format_value(pin)}, which isn't a position from 1 to {position_count}"
        )
    return Asset(text, int(pin[0]) if pin else None)
