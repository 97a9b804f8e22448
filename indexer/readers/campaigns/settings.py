"""Parses the settings of a campaign or ad group: status, bid, dates, locations, languages and restrictions."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial

from indexer.domain.values import parse_label
from indexer.readers.campaigns.cells import CampaignRow
from indexer.readers.campaigns.facts import EntityLevel, Fact, FactKind, Facts
from indexer.readers.campaigns.networks import parse_networks
from indexer.readers.campaigns.statuses import parse_state
from indexer.readers.columns import normalize_column_name
from indexer.readers.dialect import Dialect
from indexer.readers.fields import dates
from indexer.readers.fields.languages import parse_language
from indexer.readers.fields.targeting import split_targeting_values

_RESTRICTION_PATTERNS = {
    "schedule": "schedule|daytime|daypart",
    "audience": "audience|remarketing|userlist|customerlist|combinedlist|customsegment|interest|lifeevent",
    "demographics": "(?<![a-z])ages?(?![a-z])|agerange|agecriterion|demographic|gender|income|parental|industry|"
    "jobfunction|companyname",
    "device": "device|operatingsystem|carrier",
    "placement": "placement|website|negativesite|excludedsite|youtube(channel|video)|mobileapp",
    "content": "topic|content(exclusion|label|negative)",
    "other": "negative|exclu(?!siv)|criterion|disclaimer|locationgroup|proximity|"
    "^(target(ed)?)?(countr(y|ies)|cit(y|ies)|regions?|geo.*)$",
}
_LOCATION_PATTERN = re.compile(r"(?:\([^()]*\)|[^;])+")
"""Semicolons separate locations, except in parentheses: `Montreal (Quebec; Canada)`."""
_ALL_LOCATIONS_PATTERN = re.compile("all|all(countries|locations).*|worldwide")
_LANGUAGE_PATTERN = re.compile(r"(?:\([^()]*\)|[^;,|/\n])+")
_DATE_PARSERS: dict[FactKind, Callable[[Dialect, str], datetime]] = {"start": dates.parse_start, "end": dates.parse_end}
_UNSET_DATE_VALUES = ("none", "noenddate", "notset", "n/a", "ongoing")
_UNSUPPORTED_SETTING_NOTES = {
    "budget": "Budgets, which your billing must enforce",
    "bid adjustment": "Bid adjustments, which aren't applied",
    "bid strategy type": "Automatic bid strategies, in place of which the bids in the files apply",
    "tracking template": "Tracking templates, which aren't applied",
    "radius": "Locations with a radius, which match only a request with the same text",
}
_NEUTRAL_VALUE_PATTERN = re.compile(r"all|[0.]+%?|manual.*|inherit.*")
"""Values of an unsupported setting that have no effect, and so need no note."""


def classify_restriction(name: str) -> str | None:
    """Return the key in `RESTRICTIONS` that the column name or row type `name` indicates, or None."""
    text = normalize_column_name(name)
    return next(
        (restriction for restriction, pattern in _RESTRICTION_PATTERNS.items() if re.search(pattern, text)), None
    )


def is_exclusion_adjustment(adjustment: str) -> bool:
    """Return whether the bid `adjustment` is -100%, which is how the vendors exclude a device."""
    return bool(re.fullmatch(r"[-−]100([.,]0+)? ?%?", adjustment))


def iter_parent_facts(row: CampaignRow) -> Facts:
    """Yield the campaign's and ad group's status and default bid, which any row may repeat."""
    if parse_state(row, "campaign status") != "active":
        yield Fact("campaign", "paused")
    if parse_state(row, "ad group status") != "active":
        yield Fact("group", "paused")
    if bid := row.parse_bid("ad group bid"):
        yield Fact("group", "bid", bid)


def iter_bid_facts(row: CampaignRow, level: EntityLevel) -> Facts:
    """Yield the bid of `row`, if it has one, as the bid at `level`."""
    if bid := row.parse_bid("bid"):
        yield Fact(level, "bid", bid)


def iter_setting_facts(row: CampaignRow, level: EntityLevel) -> Facts:
    """Yield the bid limit, dates, excluded locations, networks and languages of `row`, or raise `ValueError`."""
    if max_bid := row.parse_bid("bid limit"):
        yield Fact(level, "max bid", max_bid)
    for kind, parser in _DATE_PARSERS.items():
        if row.get_normalized(f"{kind} date", "none") not in _UNSET_DATE_VALUES:
            yield Fact(level, kind, row.parse_cell(f"{kind} date", partial(parser, row.dialect)))
    yield from iter_location_facts(level, _split_excluded_locations(row.get("excluded location", "")), is_excluded=True)
    yield from parse_networks(row, level)
    yield from (Fact(level, "language", code) for code in row.parse_cell("language", _parse_languages) or ())
    yield from iter_unsupported_setting_facts(row)


def iter_unsupported_setting_facts(row: CampaignRow) -> Facts:
    """Yield a note for each setting of `row` that is not applied."""
    for column, note in _UNSUPPORTED_SETTING_NOTES.items():
        if column in row and not _NEUTRAL_VALUE_PATTERN.fullmatch(row.get_normalized(column)):
            yield Fact("account", "note", (note, row[column]))
    for column, cell in row.unknown_cells.items():
        is_adjustment = normalize_column_name(column).endswith(("bidmodifier", "bidadjustment"))
        if is_adjustment and not _NEUTRAL_VALUE_PATTERN.fullmatch(cell):
            yield Fact("account", "note", (_UNSUPPORTED_SETTING_NOTES["bid adjustment"], cell))
    if "time zone" in row and row.dialect.timezone == "UTC":
        yield Fact("account", "note", ("Time zones, which aren't read; --timezone sets one", row["time zone"]))


def iter_location_facts(level: EntityLevel, text: str, *, is_excluded: bool) -> Facts:
    """Yield each semicolon-separated location in `text`. Raise `ValueError` if one is too long.

    An exclusion also applies to the unqualified name. A target does not, since `Paris` may not be `Paris, Texas`.
    """
    try:
        locations = [*filter(None, map(parse_label, _LOCATION_PATTERN.findall(text)))]
    except ValueError as error:
        raise ValueError(f"a location {error}") from None
    for location in locations:
        if is_excluded:
            names = {location, re.split(r"[,(]", location)[0].strip()} - {""}
            yield from (Fact(level, "excluded location", name) for name in names)
        elif not _ALL_LOCATIONS_PATTERN.fullmatch(normalize_column_name(location)):
            yield Fact(level, "location", location)


def _parse_languages(cell: str) -> list[str]:
    """`All` returns no codes, so that it doesn't override the campaign: Editor writes it on every ad group."""
    names = [name.strip() for name in _LANGUAGE_PATTERN.findall(cell) if name.strip()]
    if any(normalize_column_name(name) in ("all", "alllanguages", "any") for name in names):
        return []
    return [code for name in names for code in parse_language(name)]


def _split_excluded_locations(cell: str) -> str:
    """Return `Paris, Lyon` with its items prepended. `Paris, France` is one location, so it is unchanged."""
    if ";" in cell or "," not in cell:
        return cell
    from babel import Locale

    countries = {name.casefold() for name in Locale("en").territories.values()}
    *items, full_text = split_targeting_values(cell)
    is_qualified = bool(items) and items[-1].casefold() in countries and items[0].casefold() not in countries
    return cell if is_qualified else ";".join([*items, full_text])
