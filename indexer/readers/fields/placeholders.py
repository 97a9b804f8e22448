"""Cells and rows that databases and spreadsheets write in place of data: null markers, errors and totals."""

import re
from collections.abc import Iterable

from indexer.domain.values import format_value

NULL_MARKERS = frozenset(
    {"NULL", "null", "(null)", "(NULL)", "<null>", "<NULL>", "[NULL]", "[null]", "<nil>", "\\N", "undefined"}
    | {"N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NaT", "-", "--", "–", "—", "(blank)", "(not set)"}
)
"""Null in any field. Case is significant: `NAN` and `Null` are also names."""
ALL_NULL_MARKERS = NULL_MARKERS | {"None", "none", "NONE", "(none)", "Null", "NA", "nil", "NIL", "0000-00-00"}
ALL_NULL_MARKERS |= {"0000-00-00 00:00:00"}
"""Null except in a field that may hold any word, such as a title, a brand or a country code."""

_LOOKUP_ERRORS = frozenset({"#N/A", "#NV", "#N/D", "#N/B", "#N/V", "#Н/Д"})
_FORMULA_ERROR = re.compile(
    r"#[¡¿]?(?:REF|RIF|BEZUG|VERW|NAME|NAAM|NOM|NOME|NOMBRE|VALUE|VALEUR|VALOR|VALORE|WERT|WAARDE|NUM|ZAHL|NULL|DIV/0"
    r"|SPILL|CALC|ERROR|ЗНАЧ|ИМЯ|ССЫЛКА)[!?]|#{4,}"
)
_SUMMARY_LABEL = re.compile(
    r"(?:(?:grand|sub|sous)[ -]?)?(?:totals?|totale|totaal|totalt|totaux|sum|summe|summa|somme|suma|soma|average"
    r"|avg|count|overall|summary|moyenne|i alt|yhteensä|összesen|ukupno"
    r"|gesamt(?:summe|ergebnis)?|zwischensumme|ergebnis|eindtotaal|razem|celkem|toplam|итого|всего|合計|合计|総計|总计|합계)"
    r"(?: (?:général|general|geral|generale|result|ads|products|items|rows|spend|costs?|bids?|of \w+))?"
    r"(?: ?:.*| \(.*\)| [-–] .*)?",
    re.IGNORECASE,
)
_AGGREGATE = re.compile(r"[-–—\s]*|[$€£(]?\d[\d.,' ]*(?: ?[^\W\d]+)?\)?")
"""Empty, a number, or a count such as `2 ads`."""


def is_failed_lookup(cell: str, *, strict: bool) -> bool:
    """Return whether `cell` is `#N/A`, which means no value. Raise `ValueError` for any other spreadsheet error.

    With `strict`, which is for fields whose loss would let an ad run, `#N/A` raises too.
    """
    if _FORMULA_ERROR.fullmatch(cell) or (strict and cell in _LOOKUP_ERRORS):
        raise ValueError(f"{format_value(cell)} is a spreadsheet error; correct the cell, or format its column as text")
    return cell in _LOOKUP_ERRORS


def starts_with_summary_label(cells: Iterable[object]) -> bool:
    """Return whether the first non-empty cell is a label such as `Total`."""
    for cell in cells:
        if cell and isinstance(cell, str) and (cell := cell.strip(" -")):
            return len(cell) < 80 and is_summary_label(cell)
    return False


def is_summary_label(cell: str) -> bool:
    """Return whether the whole of `cell` labels a summary row. `Total Gym` does not."""
    return _SUMMARY_LABEL.fullmatch(cell) is not None


def is_aggregate(cell: str) -> bool:
    """Return whether `cell` is what a summary row has in a text column."""
    return cell in NULL_MARKERS or _AGGREGATE.fullmatch(cell) is not None
