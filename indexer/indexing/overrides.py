"""Overrides and retirement: the state that an ad has on top of its file's row. No function here does I/O."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from msgspec import UNSET
from msgspec.structs import replace

from indexer.domain.limits import MAX_BID, MIN_BID
from indexer.domain.records import Ad, Keyword, Override
from indexer.domain.types import Json

HAS_OVERRIDES_QUERY: Json = {"exists": {"field": "overrides.field"}}
RETIREMENT_REASON = "retired, since it left its campaign or feed"
"""The `why_paused` of a retired ad, which also identifies one."""

type OverrideKey = tuple[str, str | None]
"""An override's `field` and `keyword`."""


def format_patch_key(field: str, keyword: str | None = None) -> str:
    """Return the key under which a journal patch holds the value of `field`."""
    return field if keyword is None else f"{field}:{keyword}"


def build_reset_patch(ad: Ad) -> Json:
    """Return the patch that removes all overrides of `ad`."""
    return {format_patch_key(override.field, override.keyword): None for override in ad.overrides}


def apply_patch(ad: Ad, patch: Json) -> Ad:
    """Return `ad` with an override for each value of `patch`. None, or the file's own value, removes the override."""
    if not patch:
        return ad
    file_ad, overrides = remove_overrides(ad), _index_overrides(ad.overrides)
    file_values = _get_values(file_ad)
    for patch_key, value in patch.items():
        field, _, keyword = cast("tuple[Any, str, str]", patch_key.partition(":"))
        key = field, keyword or None
        current = overrides.pop(key, None)
        if value is None or key not in file_values:
            continue
        file_value = current.file_value if current else file_values[key]
        if field == "status" and is_retired(ad):  # A pause must outlast the ad's return to its file.
            file_value = UNSET if value == "paused" else "paused"
        if value != file_value:
            overrides[key] = Override(field=field, keyword=keyword or None, value=value, file_value=file_value)
    return _apply_overrides(file_ad, overrides.values())


def inherit_overrides(incoming: Ad, stored: Ad) -> tuple[Ad, bool]:
    """Return `incoming` with the overrides of `stored` whose file values it repeats, and whether any other expired."""
    if not stored.overrides:
        return incoming, False
    file_ad = remove_overrides(incoming)
    file_values = _get_values(file_ad)
    # An export made before an override learned its file's value reveals nothing about that value.
    unknown_keys = {key for key, item in _index_overrides(incoming.overrides).items() if item.file_value is UNSET}
    retained = {
        key: override if key in unknown_keys else replace(override, file_value=file_values[key])
        for key, override in _index_overrides(stored.overrides).items()
        if key in unknown_keys or (key in file_values and _is_unchanged(override, file_values[key]))
    }
    overrides = _index_overrides(incoming.overrides) | retained
    return _apply_overrides(file_ad, overrides.values()), len(retained) < len(stored.overrides)


def remove_overrides(ad: Ad) -> Ad:
    """Return `ad` as its file has it. An unknown file value stays as overridden, and a retired ad stays paused."""
    known = {
        key: item.file_value for key, item in _index_overrides(ad.overrides).items() if item.file_value is not UNSET
    }
    if is_retired(ad):
        known["status", None] = "paused"
    return _set_values(replace(ad, overrides=()), known)


def filter_exported_overrides(ad: Ad) -> Ad:
    """Return `ad`, which was read from an export, without the overrides that are invalid or whose value was edited."""
    values = _get_values(ad)
    unedited = [item for key, item in _index_overrides(ad.overrides).items() if values.get(key) == item.value]
    return replace(ad, overrides=tuple(filter(_has_valid_file_value, unedited)))


def retire_ad(ad: Ad) -> Ad:
    """Return `ad` paused for having left its campaign or feed. A `resume` ends, and other overrides are retained."""
    overrides = tuple(override for override in ad.overrides if override.value != "active")
    return replace(ad, status="paused", overrides=overrides, extra=ad.extra | {"why_paused": RETIREMENT_REASON})


def is_retired(ad: Ad) -> bool:
    """Return whether an update found that `ad` had left its campaign or feed."""
    is_paused_or_resumed = ad.status == "paused" or any(override.value == "active" for override in ad.overrides)
    return is_paused_or_resumed and ad.extra.get("why_paused") == RETIREMENT_REASON


def _is_unchanged(override: Override, file_value: object) -> bool:
    """An unknown file value counts as unchanged, except under a `resume`: the file's pause may be new."""
    return override.value != "active" if override.file_value is UNSET else override.file_value == file_value


def _has_valid_file_value(override: Override) -> bool:
    value = override.file_value
    if value is UNSET:
        return True
    if override.field == "status":
        return isinstance(value, str)
    return MIN_BID <= value <= MAX_BID if isinstance(value, float) else value is None and override.field != "bid"


def _index_overrides(overrides: Iterable[Override]) -> dict[OverrideKey, Override]:
    return {(override.field, override.keyword): override for override in overrides}


def _apply_overrides(file_ad: Ad, overrides: Iterable[Override]) -> Ad:
    ordered = tuple(sorted(overrides, key=lambda override: (override.field, override.keyword or "")))
    values: dict[OverrideKey, Any] = {key: item.value for key, item in _index_overrides(ordered).items()}
    return _set_values(replace(file_ad, overrides=ordered), values)


def _get_values(ad: Ad) -> dict[OverrideKey, Any]:
    values: dict[OverrideKey, Any] = {("status", None): ad.status, ("bid", None): ad.bid}
    return values | {("keyword_bid", keyword.notation): keyword.bid for keyword in map(Keyword.parse, ad.keywords)}


def _set_values(ad: Ad, values: Mapping[OverrideKey, Any]) -> Ad:
    keywords = (
        Keyword(keyword.notation, values.get(("keyword_bid", keyword.notation), keyword.bid))
        for keyword in map(Keyword.parse, ad.keywords)
    )
    status, bid = values.get(("status", None), ad.status), values.get(("bid", None), ad.bid)
    return replace(ad, status=status, bid=bid, keywords=tuple(map(str, keywords)))
