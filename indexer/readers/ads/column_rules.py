"""Unread columns whose name and value suggest a bid, a date, a status, stock, negatives or targeting.

Ignoring such a column would let an ad run against its advertiser's intent. A name alone is not enough evidence:
`state` may hold `Texas`, and `finish` may hold `matte`.
"""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from indexer.domain import values
from indexer.domain.values import parse_or_none
from indexer.readers.dialect import Dialect
from indexer.readers.fields import dates

MAX_VALUE_CHARACTERS = 100
"""The length of the prefix of a value that `ColumnRule.is_significant` receives."""
_MAX_NAME_CHARACTERS = 100
_QUALIFIER = (
    r"(?:is|ads?|campaign|group|adgroup|creative|product|item|listing|variant|offer|post|line|row|record|advertiser"
    r"|account|current(?:ly)?|serving|publication|approval|flag|code|ind|yn|y|n|at|on|date|for|in|sale|web|catalog|\d+)"
)
_KEYWORD_WORDS = r"(?:key ?words?|kws?|terms?|words?|phrases?|quer(?:y|ies)|searches)"
_UNRELATED_DATE_WORDS = (
    r"price|sale|special|discount|warranty|licen[cs]e|news?|design|created|updated|modified|imported|added"
    r"|code|colou?r|size|sku"
)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE_PATTERN = re.compile(
    r"\d[-/.年] ?\d\d?[-/.月] ?\d|^\d{4}-\d\d$|^\d\d?/\d{4}$"
    r"|^(?:[45]\d{4}|\d{8}|[1-4]\d{9}|[1-4]\d{12})(?:[.,]\d+)?$"
    r"|\d\.?[ -][^\W\d]{3,9}\.?[ -]\d\d|[^\W\d]{3,9}\.? (?:\d\d?\w{0,2},? )?(?:19|20)\d\d"
    rf"|^\d\d?\w?\w?[ -]{_MONTH}$|^{_MONTH}[ -]\d\d?\w?\w?$"
)
_INACTIVE_PATTERN = re.compile(
    r"(?<![a-z])(?:paus|suspend|(?:on)?hold|reject|disapprov|unpublish|hidden|offline|cancel(?:l?ed|$)|trash"
    r"|not (?:visib|eligib)|ina[ck]?t+i[vf]|d[eé]s?a[ck]tiv)|paused"
)
_NEUTRAL_STATUS_VALUES = frozenset(
    {"new", "used", "refurbished", "approved", "eligible", "visible", "catalog", "catalog, search"}
)
_UNRESTRICTED_VALUES = frozenset({"all", "any", "worldwide", "_blank", "_self", "_top", "_parent"})
"""The last four are the `target` of an HTML link."""


class ColumnRule(NamedTuple):
    """A class of columns that may hold `field`, and so can't be ignored."""

    field: str
    pattern: str
    """Matches the entire name, as lower-case words separated by spaces."""
    is_significant: Callable[[str], bool]
    """Whether this value would change how the ad is served."""
    exceptions: str = ""
    """Words that change the meaning of the name, so that the rule does not apply."""


def _match_anywhere(words: str) -> str:
    return rf"(?:.* )?(?:{words})(?: .*)?"


def _match_with_qualifiers(words: str) -> str:
    return rf"(?:{_QUALIFIER} )*(?:{words})(?: {_QUALIFIER})*"


def _is_amount(value: str) -> bool:
    return re.fullmatch(r"\D{0,8}[\d.,' ]*[1-9][\d.,' ]*\D{0,12}", value) is not None


def _is_date(value: str) -> bool:
    return _DATE_PATTERN.search(value) is not None


def _is_future_date(value: str) -> bool:
    instants = (parse_or_none(dates.parse_start, Dialect(date_order=order), value) for order in ("dmy", "mdy"))
    return any(instant and instant > datetime.now(UTC) for instant in instants)


def _is_set(value: str) -> bool:
    return parse_or_none(values.parse_flag, value) is True or _is_date(value) or _is_inactive_word(value)


def _is_unset(value: str) -> bool:
    """WooCommerce writes -1 for a draft, and Magento 2 for a disabled product."""
    return parse_or_none(values.parse_flag, value) is False or value in ("-1", "2") or _is_inactive_word(value)


def _is_inactive_word(value: str) -> bool:
    is_flag = parse_or_none(values.parse_flag, value) is not None
    return not is_flag and (
        parse_or_none(values.parse_status, value) == "paused" or bool(_INACTIVE_PATTERN.search(value.lower()))
    )


def _is_not_active(value: str) -> bool:
    is_known = value.lower() in _NEUTRAL_STATUS_VALUES or _is_date(value)
    return not is_known and parse_or_none(values.parse_status, value) != "active"


def _is_out_of_stock(value: str) -> bool:
    return parse_or_none(values.parse_in_stock, value) is False


def _is_restriction(value: str) -> bool:
    is_unrestricted = value.lower() in _UNRESTRICTED_VALUES or parse_or_none(values.parse_flag, value) is False
    return not is_unrestricted and any(map(str.isalnum, value))


_RULES = (
    ColumnRule(
        "negatives",
        _match_anywhere(
            r"negs?|n[ae]g[aei]?ti[vf]\w*|(?:block|black|deny) ?list\w*|минус \w+|aus(?:zu)?schliessende \w+"
            r"|(?:mots cles|parole chiave) (?:a )?e[sx]clu\w+|uitsluitings\w*woorden|除外キー\w+|否定关键词"
            r"|(?:neg|exclu\w+|block(?:ed)?|banned|stop|avoid|forbidden|minus|anti|not) ?(?:search )?"
            rf"{_KEYWORD_WORDS}|{_KEYWORD_WORDS} (?:to )?(?:exclu\w+|block(?:ed)?|avoid)|do not match"
        ),
        lambda value: _is_restriction(value) and any(map(str.isalpha, value)),
        r"reviews?|feedback|ratings?|prompt|ions?|film|terminal|locations?|sites?|audiences?",
    ),
    ColumnRule(
        "bid",
        _match_anywhere(
            r"bids?|\w*cpc\w*|cpm|ppc|(?:cost|price|pay) ?per ?click|click (?:price|cost)|(?:max|default|keyword)bid"
            r"|bid(?:amount|price|value|micros|usd|eur)|\w*gebot|enchere|puja|ставка|入札単価|出价"
        ),
        _is_amount,
        r"avg|average|actual|est|estimated?|suggested|recommended|strategy|type|count|id|page|position|modifier|adj\w*",
    ),
    ColumnRule(
        "end",
        _match_anywhere(
            r"end(?:s|ed|ing|e|dat\w*|time\w*|dt|ts|at)?|expir\w*|exp|until|till|thru|through|deadline|stops?(?:date\w*)?"
            r"|finish\w*|last (?:day|date)|cutoff|sunset|unpublish\w*|deactivat\w+|clos(?:e|es|ing)|to|validity"
            r"|(?:exp|to|final|termination|removal|off|last \w+) ?date|(?:not|remove|hide) after|take ?down"
            r"|fin|fim|fine|hasta|bis|ablauf\w*|(?:laufzeit|kampagnen|aktions)ende|(?:fecha|data) final\w*|scadenza"
            r"|einddatum|slutdatum|zakonczenia|окончания|終了日時?|结束日期"
        ),
        _is_date,
        rf"{_UNRELATED_DATE_WORDS}|ship\w*|zip|postcode",
    ),
    ColumnRule(
        "start",
        _match_anywhere(
            r"start\w*|begin\w*|(?:date|valid|active|run|show|live) from|from ?date|first day|debut|inicio"
            r"|inizio|not before|(?:laufzeit|kampagnen|aktions)(?:beginn|start)|rozpoczecia|開始日時?|开始日期"
        )
        + "|from",
        _is_date,
        _UNRELATED_DATE_WORDS,
    ),
    ColumnRule(
        "start",
        _match_anywhere(
            r"launch\w*|go ?live|live|publish\w*|available|effective|activat\w+|embargo\w*|scheduled?|from|ab"
        ),
        _is_future_date,
        _UNRELATED_DATE_WORDS,
    ),
    ColumnRule(
        "end", _match_with_qualifiers(r"flight(?: dates)?|schedule|dates|date range|run dates|period"), _is_date, "sale"
    ),
    ColumnRule("in_stock", _match_with_qualifiers(r"sold ?out|out ?of ?stock|oos|unavailable"), _is_set),
    ColumnRule(
        "in_stock",
        _match_anywhere(
            r"\w*stock|stock(?:level|qty|count)|inventory\w*|qty|quantit\w+|on hand|units (?:left|available|remaining)"
            r"|\w*bestand|cantidad|existencias|estoque|voorraad|disponib\w+|остаток|наличие"
        )
        + f"|{_match_with_qualifiers('availab(?:le|ility)(?: status| units| online)?')}",
        _is_out_of_stock,
        r"min\w*|max\w*|low|threshold|sold|order\w*|reorder|pack|reserved|incoming|committed|manage\w*|track\w*|policy"
        r"|increments?|step|safety|decimal|notify|config|photo|image|id|discounts?|out|code|per",
    ),
    ColumnRule(
        "status", _match_with_qualifiers("state|etat|zustand|life ?cycle|stage|s[atu]{3,4}s"), _is_inactive_word
    ),
    ColumnRule("status", rf"(?:{_QUALIFIER} )+(?:state|etat)", _is_not_active),
    ColumnRule(
        "status", _match_with_qualifiers("statu[st]|статус|(?:ad|campaign)(?:status|state)"), _is_not_active, "sale"
    ),
    ColumnRule(
        "status",
        _match_with_qualifiers(
            r"estado|stato|active?|actif|activo|aktiv|enabled?|published|visib(?:le|ility)|live|online|approved|running"
            r"|serving|show|advertise|on ?off|is(?:live|published|visible|online)|status id"
        ),
        _is_unset,
    ),
    ColumnRule(
        "status",
        _match_with_qualifiers(
            r"paused?|disabled?|deleted?|archived?|hidden|hide|inactive|draft|removed|suspended|discontinued|blocked"
            r"|stopped|expired|ended|unpublished|retired|cancell?ed|on hold|do not (?:advertise|show|serve)"
        ),
        _is_set,
    ),
    ColumnRule("status", _match_anywhere("status|state|delivery"), _is_inactive_word, "tax|sync|review|comment|ping"),
    ColumnRule(
        "excluded",
        _match_anywhere(
            r"exclu(?:de|sion)\w*|(?:blocked|banned|negative|restricted) (?:countr|cit|region|locat|geo|site)\w*"
        ),
        _is_restriction,
        "tax|vat|price|sitemap|discounts?",
    ),
    ColumnRule(
        "targeting",
        _match_anywhere(r"target(?:s|ed|ing)?|geo ?target\w*|day ?part\w*|ad schedule|ciblage")
        + rf"|(?:(?:{_QUALIFIER}|allowed|included?|only) )*(?:geos?|countries|regions|cities|locations|audiences)"
        + r"|(?:ad|campaign|allowed|included?|only) (?:country|region|city|location|language|device|audience)s?",
        _is_restriction,
        "url|link|cpa|roas|acos|price|margin|stock|weight|id|window",
    ),
)


@lru_cache(maxsize=8192)
def find_column_rules(column: str) -> tuple[ColumnRule, ...]:
    """Return the rules that match the name `column`, in order of precedence."""
    words = split_column_name(column)
    return tuple(
        rule
        for rule in _RULES
        if re.fullmatch(rule.pattern, words) and not (rule.exceptions and re.search(rf"\b({rule.exceptions})\b", words))
    )


def split_column_name(column: str) -> str:
    """Return the lower-case words of `column`, without accents: `g:endDate_2` becomes `end date 2`."""
    name = re.sub(
        "[\u0300-\u036f]", "", unicodedata.normalize("NFKD", column[:_MAX_NAME_CHARACTERS].removeprefix("g:"))
    )
    name = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def describe_unread_column(column: str, value: str, field: str, read_column: str = "") -> str:
    """Return the error text for an unread `column`. `read_column` is the column that already supplies `field`."""
    target = f"{field}.NAME" if field in ("targeting", "excluded") else field
    waiver = repr(f"{field}={read_column}") if read_column else f"{field}="
    return (
        f"the column {values.format_value(column)} may hold {field} ({values.format_value(value)}); "
        f"pass --map {target + '=' + column!r} to read it, or --map {waiver} to ignore it"
    )
