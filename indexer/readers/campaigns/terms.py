"""Parses keywords and negatives. They share a column, so a keyword is positive only if its row has evidence of it."""

import re

from indexer.domain.records import Keyword
from indexer.domain.values import format_value, parse_flag
from indexer.readers.campaigns.cells import CampaignRow
from indexer.readers.campaigns.facts import EntityLevel, EntityPath, Fact, Facts, KeywordEntry, KeywordRemoval
from indexer.readers.campaigns.statuses import parse_row_state
from indexer.readers.columns import normalize_column_name
from indexer.readers.fields import keywords
from indexer.readers.formats.formula_escaping import unescape_formula

TYPE_COLUMNS = ("row type", "type", "criterion type", "match type", "level", "account keyword type")
ACCOUNT_LEVEL_CAMPAIGN = "<accountlevel>"
"""The normalized campaign name of Editor's account-level rows."""
PLACEHOLDER_KEYWORD = Fact("group", "keyword", KeywordEntry(Keyword(""), paused=True))
"""Replaces a removed or rejected keyword, so that an ad group with no other is paused rather than matched by text."""

_NEGATIVE_GROUP_NAME_PATTERN = re.compile(r"\W*(campaign.level|negatives?( keywords?)?( list)?)\W*", re.IGNORECASE)
_NEGATIVE_TYPE_PATTERN = re.compile("(campaign|adgroup)?(negative(keyword|exact|phrase|broad)?|excluded?)")
_SEPARATOR_PATTERN = re.compile(r"[;|\r\n]")
_BROAD_MODIFIER_PATTERN = re.compile(r"(?<!\S)\+(?=\w)")  # Redundant, since a broad keyword requires all its words.


class AmbiguousKeywordError(ValueError):
    """The row may hold either a keyword or a negative."""


def iter_keyword_facts(
    row: CampaignRow, entity_path: EntityPath, *, all_negative: bool, negative_match_type: str
) -> Facts:
    """Yield the keywords, negatives or removals in `row`. `negative_match_type` is the vendor's default.

    Raise `AmbiguousKeywordError` for a keyword that may be a negative, and `ValueError` for any other invalid row.
    """
    type_words = _parse_type_columns(row)
    state = parse_row_state(row, "keyword status")
    is_negative_row = all_negative or "negative" in type_words
    if state == "removed":
        is_positive = not is_negative_row and _has_unprefixed_keyword(row)
        if is_positive and entity_path.level == "group" and not entity_path.shared_list:
            yield PLACEHOLDER_KEYWORD
        if is_positive or ("keyword" not in row and row.get_normalized("type") == "keyword"):
            yield from _iter_removal_facts(row, entity_path.level, keywords.get_match_type(type_words))
        return
    negative_type_words = frozenset() if "keyword" in row else type_words  # Otherwise they describe the keyword.
    for text in _split_keywords(keywords.COMMA_PATTERN.sub(";", row.get("negative keyword", ""))):
        yield from _iter_negative_facts(row, entity_path, text, negative_type_words, negative_match_type)
    for text in _split_keywords(row.get("keyword", "")):
        if is_negative_row or entity_path.shared_list or keywords.NEGATIVE_PREFIX_PATTERN.match(text):
            yield from _iter_negative_facts(row, entity_path, text, type_words, negative_match_type)
        else:
            keyword = Keyword(_parse_positive_keyword(row, entity_path, text, type_words), row.parse_bid("bid"))
            entry = KeywordEntry(keyword, state == "paused", row.get("final url"), row.get("id", ""))
            yield Fact("group", "keyword", entry)


def is_explicitly_positive(row: CampaignRow) -> bool:
    """Return whether `row` has a keyword and a match type, and no cell that indicates a negative."""
    try:
        type_words = _parse_type_columns(row)
        if not keywords.get_match_type(type_words) or "negative" in type_words:
            return False
    except ValueError:
        return False
    if any("negative" in cell.lower() for cell in (*row.values(), *row.unknown_cells.values())):
        return False
    return "negative keyword" not in row and _has_unprefixed_keyword(row)


def is_negative(row: CampaignRow) -> bool:
    """Return whether `row` excludes its criterion, such as a location or an audience."""
    has_marker = any(re.search("negative|exclu", row.get(column, "").lower()) for column in (*TYPE_COLUMNS, "action"))
    return has_marker or bool(row.parse_cell("negative", _parse_negative_flag))


def _has_unprefixed_keyword(row: CampaignRow) -> bool:
    return "keyword" in row and not keywords.NEGATIVE_PREFIX_PATTERN.match(row["keyword"])


def _parse_type_columns(row: CampaignRow) -> frozenset[str]:
    """Return the words of the columns that hold a keyword's match type, level and polarity."""
    type_words = frozenset({"negative"} if row.parse_cell("negative", _parse_negative_flag) else ())
    for column in TYPE_COLUMNS:
        is_ad_type = column in ("row type", "type") and row.get_normalized(column) == "ad"  # A keyword on an ad's row.
        if not is_ad_type:
            type_words |= row.parse_cell(column, keywords.parse_type_words) or frozenset()
    return type_words


def _parse_negative_flag(cell: str) -> bool:
    word = normalize_column_name(cell)
    return word in ("negative", "excluded") or (word != "positive" and parse_flag(cell))


def _split_keywords(cell: str) -> list[str]:
    texts = (unescape_formula(text.strip()) for text in _SEPARATOR_PATTERN.split(cell))
    return [_BROAD_MODIFIER_PATTERN.sub("", text) for text in texts if text]


def _iter_removal_facts(row: CampaignRow, level: EntityLevel, match_type: str) -> Facts:
    for text in _split_keywords(row.get("keyword", "")) or [""]:
        keyword = Keyword(keywords.normalize_keyword_text(text))
        inline_match_type = "" if keyword.match_type == "broad" else keyword.match_type
        removal = KeywordRemoval(row.get("id", ""), keyword.words.casefold(), match_type or inline_match_type)
        yield Fact(level, "removed keyword", removal)


def _iter_negative_facts(
    row: CampaignRow, entity_path: EntityPath, text: str, type_words: frozenset[str], default_match_type: str
) -> Facts:
    match_type = keywords.get_match_type(type_words)
    negatives = [
        _apply_match_type(item, match_type or ("" if item[:1] in '["' else default_match_type))
        for item in keywords.split_negatives(keywords.normalize_keyword_text(text))
    ]
    level = entity_path.level
    is_account_row = "account keyword type" in row or row.get_normalized("campaign") == ACCOUNT_LEVEL_CAMPAIGN
    if entity_path.shared_list:
        level = "list"
    elif "account" in type_words or is_account_row:
        level = "account"
    elif "campaign" in type_words and level == "group":
        level = "campaign"
    elif level == "account" and any(map(row.has_column, ("campaign", "ad group", "parent id"))):
        raise ValueError(f"the negative {format_value(text)} names no campaign, ad group or list")
    yield from (Fact(level, "negative", negative) for negative in negatives)


def _parse_positive_keyword(row: CampaignRow, entity_path: EntityPath, text: str, type_words: frozenset[str]) -> str:
    """Return `text` in match type notation, if `row` has evidence that it is a positive keyword."""
    match_type = keywords.get_match_type(type_words)
    keyword_text = _apply_match_type(text, match_type)
    try:
        keywords.validate_positive(text)
    except ValueError as error:
        raise ValueError(f"the row {error}") from None
    has_group = entity_path.level == "group" and not _NEGATIVE_GROUP_NAME_PATTERN.fullmatch(entity_path.group)
    if not has_group or "campaign" in type_words:
        raise AmbiguousKeywordError(f"{format_value(text)} isn't marked as a negative, but has no ad group")
    for column, cell in row.unknown_cells.items():
        if _NEGATIVE_TYPE_PATTERN.fullmatch(normalize_column_name(cell)):
            raise AmbiguousKeywordError(
                f"{format_value(text)} isn't marked as a negative, but "
                f"the column {format_value(column)} contains {cell}"
            )
    is_template_keyword = "row type" in row and "keyword" in type_words  # Google's template defaults to broad.
    if match_type or Keyword(keyword_text).match_type != "broad" or is_template_keyword:
        return keyword_text
    if "bid" not in row and "final url" not in row and "keyword" not in type_words:
        raise AmbiguousKeywordError(f"{format_value(text)} has no match type, bid or URL to identify it as a keyword")
    if row.has_column("criterion type") or row.has_column("match type"):
        raise ValueError(f"{format_value(text)} has no match type; expected Exact, Phrase or Broad")
    return keyword_text


def _apply_match_type(text: str, match_type: str) -> str:
    if keywords.COMMA_PATTERN.search(text):
        raise ValueError(f"{format_value(text)} contains a comma; use one row per keyword, or separate them with ;")
    try:
        return keywords.apply_match_type(text, match_type)
    except ValueError as error:
        raise ValueError(f"the row {error}") from None
