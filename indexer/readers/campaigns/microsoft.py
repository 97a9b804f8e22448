"""Microsoft Advertising bulk files, format 6.0. `Type` is a row's entity type, and `Parent Id` refers to its parent."""

import re

from msgspec.structs import replace

from indexer.domain.values import format_value
from indexer.readers.campaigns.cells import CampaignRow
from indexer.readers.campaigns.creatives import has_headline, iter_ad_facts
from indexer.readers.campaigns.facts import EntityLevel, EntityPath, Fact, Facts
from indexer.readers.campaigns.networks import parse_campaign_type
from indexer.readers.campaigns.settings import (
    classify_restriction,
    is_exclusion_adjustment,
    iter_bid_facts,
    iter_location_facts,
    iter_setting_facts,
    iter_unsupported_setting_facts,
)
from indexer.readers.campaigns.statuses import parse_row_state
from indexer.readers.campaigns.terms import iter_keyword_facts

_KEYWORD_TYPE_PATTERN = re.compile("keyword|(adgroup|campaign|shared|accountshared)?negativekeyword")
_IGNORED_TYPE_PATTERN = re.compile(
    r".*(extension|label|error|positionbid|mainlinebid|firstpagebid|bidsuggestion|goal|partition|scope|adtarget"
    r"|webpage|intentcriterion)|accountnegativekeywordlist.*"
)
"""Types that extend an ad, or affect only unsupported ad types. An account's negatives apply without their list."""
_RELEVANT_TYPE_PATTERN = re.compile(r"^$|^(campaign|ad ?group|account|format)|keyword|negative| ad$", re.IGNORECASE)


def parse_entity_path(row: CampaignRow, source: str) -> EntityPath:
    """Return the entity that `row` of the file `source` defines or belongs to."""
    row_type, row_id, parent_id = row.get_normalized("type"), row.get("id", ""), row.get("parent id", "")
    path = EntityPath(source=source, campaign=row.get("campaign", ""), group=row.get("ad group", ""))
    if row_type == "account":
        return EntityPath(source=source, account=row.get("name") or row_id)
    if row_type.startswith("account"):
        return EntityPath(source=source)
    if row_type == "negativekeywordlist":
        return EntityPath(source=source, shared_list=f"#{row_id}" if row_id else row.get("name", ""))
    if row_type == "sharednegativekeyword":
        return EntityPath(source=source, shared_list=f"#{parent_id}" if parent_id else row.get("name", ""))
    if row_type.startswith("campaign"):
        return replace(path, campaign_id=row_id if row_type == "campaign" else parent_id, group="")
    if row_type == "adgroup":
        return replace(path, campaign_id=parent_id, group_id=row_id)
    if row_type.startswith("adgroup") or row_type.endswith(("ad", "keyword")):
        return replace(path, group_id=parent_id)
    return path


def is_ignored(row: CampaignRow) -> bool:
    """Return whether `row` can't affect a text ad. Microsoft adds types often, so an unknown one may be ignored too."""
    if _IGNORED_TYPE_PATTERN.fullmatch(row.get_normalized("type")):
        return True
    return not _RELEVANT_TYPE_PATTERN.search(row.get("type", "")) and "keyword" not in row and not has_headline(row)


def iter_facts(row: CampaignRow, entity_path: EntityPath, all_negative: bool) -> Facts:
    """Yield the facts in `row`, or raise `ValueError`. With `all_negative`, every keyword is a negative."""
    type_name, row_type, level = row.get("type", ""), row.get_normalized("type"), entity_path.level
    if row_type in ("formatversion", "account", "negativekeywordlist"):
        yield Fact(level, "defined")
    elif row_type in ("campaign", "adgroup"):
        yield from _iter_parent_row_facts(row, level)
    elif _KEYWORD_TYPE_PATTERN.fullmatch(row_type):
        if "keyword" not in row and "negative keyword" not in row and parse_row_state(row) != "removed":
            raise ValueError("the row has no keyword")
        yield from iter_keyword_facts(row, entity_path, all_negative=all_negative, negative_match_type="phrase")
    elif type_name.lower().endswith(" ad"):
        yield from iter_ad_facts(row, type_name)
    elif not row_type.startswith(("campaign", "adgroup", "account")):
        raise ValueError(f"the type {format_value(type_name)} is unknown")
    elif parse_row_state(row) != "removed":
        yield from _iter_criterion_facts(row, level)


def _iter_parent_row_facts(row: CampaignRow, level: EntityLevel) -> Facts:
    if level != ("campaign" if row.get_normalized("type") == "campaign" else "group"):
        raise ValueError(f"the {row['type'].lower()} has neither a name nor an id")
    yield Fact(level, "defined")
    if parse_row_state(row) != "active":
        yield Fact(level, "paused")
    is_new = row.get("id", "-").startswith("-")
    if level == "group" and is_new and row.keys().isdisjoint({"status", "ad group status"}):
        yield Fact(level, "paused by default")
    if row.get_normalized("campaign type") == "audience":  # Microsoft's search campaigns also serve on pages.
        yield from parse_campaign_type(row)
    yield from iter_bid_facts(row, level)
    yield from iter_setting_facts(row, level)
    for setting in row.get("target setting", "").split(";"):  # Criteria that are not listed only adjust bids.
        if restriction := classify_restriction(setting):
            yield Fact(level, "targeting mode", restriction)


def _iter_criterion_facts(row: CampaignRow, level: EntityLevel) -> Facts:
    row_type = row.get_normalized("type")
    is_excluded = "negative" in row_type or is_exclusion_adjustment(row.get("bid adjustment", ""))
    if row_type == "campaignnegativekeywordlistassociation":
        yield Fact(level, "list", f"#{row['id']}" if "id" in row else row.get("name", "#"))
    elif re.search("(location|radius)(criterion|target)", row_type):
        name = " ".join(row[column] for column in ("name", "radius", "unit") if column in row)
        locations = f"{name};{row.get('target', '')};{row.get('location', '')}"
        if not locations.strip(";"):
            raise ValueError("the row has no location")
        yield from iter_location_facts(level, locations, is_excluded=is_excluded)
    elif "keyword" in row and "contentnegative" not in row_type:
        raise ValueError(f"the type {format_value(row['type'])} is unknown")
    else:
        restriction = classify_restriction(row["type"]) or "other"
        is_observable = restriction in ("audience", "demographics", "device") and not is_excluded
        yield Fact(level, "criterion" if is_observable else "restriction", restriction)
    yield from iter_unsupported_setting_facts(row)
