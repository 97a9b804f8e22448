"""Google Ads Editor exports and Google's bulk templates. A row's type is inferred from its non-empty columns."""

import re
from functools import lru_cache

from indexer.readers.campaigns.cells import STATUS_COLUMNS, CampaignRow
from indexer.readers.campaigns.creatives import has_headline, iter_ad_facts
from indexer.readers.campaigns.facts import EntityLevel, EntityPath, Fact, Facts
from indexer.readers.campaigns.networks import parse_campaign_type
from indexer.readers.campaigns.settings import (
    classify_restriction,
    is_exclusion_adjustment,
    iter_bid_facts,
    iter_location_facts,
    iter_setting_facts,
)
from indexer.readers.campaigns.statuses import parse_row_state
from indexer.readers.campaigns.terms import ACCOUNT_LEVEL_CAMPAIGN, TYPE_COLUMNS, is_negative, iter_keyword_facts
from indexer.readers.columns import normalize_column_name

_EXTENSION_PATTERN = re.compile(
    r"link(text|source)|sitelink|callout|snippet|^header$|phonenumber|^asset|extension|promotiontarget|productgroup"
    r"|dynamicadtarget|^image$|^shoppingad$|feedname|^videoid"
)
"""Columns and row types of entities that are not served. Their dates and status don't apply to their parent."""
_MODE_COLUMN_PATTERN = re.compile(
    r"(exclusion|targeting)method|audiencetargeting|strictageand.*|.*(modifier|adjustment|adj)|devicepreference"
    r"|dsawebsite|websitedescription|.*(size|count|score)"
)
"""Columns that are named like a restriction, but only configure one."""
_UNRESTRICTED_VALUE_PATTERN = re.compile(
    r"all(devices|days|day)?|none|no|off|disabled|false|0|24/7|n/a|(?=.*(computer|desktop))(?=.*mobile)(?=.*tablet).*"
)
_PARENT_STATUS_COLUMNS: dict[str, EntityLevel] = {"campaign status": "campaign", "ad group status": "group"}
_CAMPAIGN_ONLY_COLUMNS = frozenset({"budget", "campaign type", "networks"})
_LOCATION_ID_ROW_COLUMNS = frozenset({"account", "campaign", "id", "bid adjustment", *TYPE_COLUMNS, *STATUS_COLUMNS})


def parse_entity_path(row: CampaignRow, source: str) -> EntityPath:
    """Return the entity that `row` of the file `source` defines or belongs to."""
    return EntityPath(
        source=source,
        account=row.get("account") or row.get("account id", ""),
        campaign="" if row.get_normalized("campaign") == ACCOUNT_LEVEL_CAMPAIGN else row.get("campaign", ""),
        campaign_id=row.get("campaign id", ""),
        group=row.get("ad group", ""),
        group_id=row.get("ad group id", ""),
        shared_list=row.get("shared set name", ""),
    )


def is_ignored(row: CampaignRow) -> bool:
    """Return whether `row` defines only an extension, such as a sitelink or callout.

    Hand-edited files put extensions on the rows of campaigns and ads, and those rows are read.
    """
    if _is_parent_row(row) or not row.keys().isdisjoint({"keyword", "negative keyword", "ad type"}):
        return False
    has_extension = any(map(_is_extension, [_get_row_type(row), *row.unknown_cells]))
    return has_extension and not (has_headline(row) and "ad group" in row)


def iter_facts(row: CampaignRow, entity_path: EntityPath, all_negative: bool) -> Facts:
    """Yield the facts in `row`, or raise `ValueError`. With `all_negative`, every keyword is a negative."""
    row_type, level = _get_row_type(row), entity_path.level
    has_keyword = "keyword" in row or "negative keyword" in row
    ad_type = row.get("ad type") or (row_type if re.search(r"\bad$", row_type, re.IGNORECASE) else "")
    is_ad = has_headline(row) or bool(ad_type and not has_keyword)
    if row.get_normalized("keyword or list") == "list":  # Google's negative keyword report includes shared lists.
        yield Fact(level, "list", row.get("negative keyword") or row.get("keyword", ""))
        return
    if entity_path.shared_list:
        yield Fact("list", "defined") if level == "list" else Fact("campaign", "list", entity_path.shared_list)
    if has_keyword:
        yield from iter_keyword_facts(row, entity_path, all_negative=all_negative, negative_match_type="broad")
    if is_ad:
        yield from iter_ad_facts(row, ad_type)
        yield from (Fact(parent, "defined") for column, parent in _PARENT_STATUS_COLUMNS.items() if column in row)
    # Hand-edited files put a campaign's settings on the row of its first keyword or ad.
    has_campaign_settings = level == "group" and not _CAMPAIGN_ONLY_COLUMNS.isdisjoint(row)
    settings_level: EntityLevel = "campaign" if has_campaign_settings else level
    yield from iter_setting_facts(row, settings_level)
    yield from parse_campaign_type(row)
    if has_keyword or is_ad:
        yield from _iter_targeting_facts(row, settings_level, "", is_excluded=False)
        if "keyword" not in row:
            yield from iter_bid_facts(row, level)
    elif not entity_path.shared_list:
        yield from _iter_parent_or_criterion_facts(row, level, settings_level)
    elif level == "list":
        yield from _iter_targeting_facts(row, "list", "", is_excluded=True)


def _iter_parent_or_criterion_facts(row: CampaignRow, level: EntityLevel, settings_level: EntityLevel) -> Facts:
    """Parse a row with no keyword or ad: a campaign, an ad group, or a criterion such as a location or audience."""
    type_text = " ".join(row.get(column, "") for column in TYPE_COLUMNS).lower().strip()
    if re.search("exact|phrase|broad|keyword$", type_text):
        raise ValueError("the row has a match type or the type Keyword, but has no keyword")
    is_excluded = is_negative(row)
    targeting_facts = [*_iter_targeting_facts(row, settings_level, _get_row_type(row), is_excluded=is_excluded)]
    state = parse_row_state(row)
    is_criterion = not _is_parent_row(row) and any(fact.kind != "observation mode" for fact in targeting_facts)
    if is_excluded and not targeting_facts:
        raise ValueError("the row is an exclusion, but no known column holds the excluded value")
    if level == "account" and not targeting_facts and (state != "active" or "bid" in row):
        raise ValueError("the row names no campaign or ad group")
    if is_criterion and state == "removed":
        return
    yield from targeting_facts
    # If the parent has its own status column, as in an export, `Status` and the bid belong to the criterion.
    has_separate_status = is_criterion and row.has_column("ad group status" if level == "group" else "campaign status")
    if not (has_separate_status and "status" in row):
        yield from iter_bid_facts(row, level)
    if state != "active" and not has_separate_status:
        yield Fact(level, "paused")
    if not is_excluded:
        yield Fact(level, "defined")


def _is_parent_row(row: CampaignRow) -> bool:
    """Return whether `row` unambiguously defines a campaign or an ad group."""
    row_type = normalize_column_name(_get_row_type(row))
    return row_type in ("campaign", "adgroup") or not _CAMPAIGN_ONLY_COLUMNS.isdisjoint(row)


def _get_row_type(row: CampaignRow) -> str:
    return row.get("row type") or row.get("type", "")


def _iter_targeting_facts(row: CampaignRow, level: EntityLevel, row_type: str, *, is_excluded: bool) -> Facts:
    location = " ".join(row[column] for column in ("location", "radius", "unit") if column in row)
    has_only_id = row.keys() <= _LOCATION_ID_ROW_COLUMNS and not row.unknown_cells and not _is_parent_row(row)
    is_location_row = has_only_id or (location and not has_headline(row))
    location_id = row.get("location id") or (row.get("id", "") if is_location_row else "")
    yield from iter_location_facts(level, f"{location};{location_id}", is_excluded=is_excluded)
    if "audience" in row.get("flexible reach", "").lower():
        yield Fact(level, "observation mode", "audience")
    cells = row.unknown_cells
    if not location and not location_id and not normalize_column_name(row_type).endswith("negative"):
        cells = {row_type: "the row"} | cells  # A row type such as `Audience` is classified as a column name is.
    for column, cell in cells.items():
        if is_exclusion_adjustment(cell):
            yield Fact(level, "restriction", classify_restriction(column) or "device")
        elif (name := _classify_column(column)) and not _UNRESTRICTED_VALUE_PATTERN.fullmatch(
            normalize_column_name(cell)
        ):
            is_exclusion = is_excluded or bool(re.search("(?i)exclu|negative", column))
            yield from _iter_restriction_facts(row, level, name, is_excluded=is_exclusion)


def _iter_restriction_facts(row: CampaignRow, level: EntityLevel, restriction: str, *, is_excluded: bool) -> Facts:
    """An export lists every age and gender that is not excluded, and audiences that are only observed."""
    if is_excluded or is_exclusion_adjustment(row.get("bid adjustment", "")):
        yield Fact(level, "restriction", restriction)
    elif restriction == "audience":
        yield Fact(level, "criterion", restriction)
        yield Fact(level, "targeting mode", restriction)
    elif restriction == "demographics" and row.has_column("criterion type") and not _is_parent_row(row):
        yield Fact(level, "criterion", restriction)
    else:
        yield Fact(level, "restriction", restriction)


@lru_cache(maxsize=4096)
def _is_extension(name: str) -> bool:
    return bool(_EXTENSION_PATTERN.search(normalize_column_name(name))) and "automation" not in name.lower()


@lru_cache(maxsize=4096)
def _classify_column(column: str) -> str | None:
    return None if _MODE_COLUMN_PATTERN.fullmatch(normalize_column_name(column)) else classify_restriction(column)
