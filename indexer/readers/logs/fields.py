"""The fields of a log, and their synonyms."""

from collections.abc import Mapping, Sequence
from functools import partial

from indexer.domain import values
from indexer.readers.columns import ColumnMapper
from indexer.readers.logs import ubi
from indexer.readers.schemas import Field, Schema

ITEM_FIELDS = {"ad_id": "ads", "item": None, "page_id": "pages"}
"""The fields that identify the shown or clicked item, in order of precedence, with the record type of each."""

_create_text_field = partial(Field, values.parse_text)
_LOG_SCHEMA = Schema(
    {
        "user": _create_text_field(
            "user id, uid, visitor id, visitor, customer id, client id, anon id, cookie, session id, session"
        ),
        "action": _create_text_field("event, event type, event name, action type, action name"),
        "time": _create_text_field("timestamp, @timestamp, event time, query time, datetime, ts, created at, date"),
        "query": _create_text_field(
            "user query, search query, search term, search terms, query text, queries, top queries, search, "
            "search keyword, keyword, keywords, term, q"
        ),
        "item": _create_text_field(
            "item id, clicked url, click url, clicked item, product id, sku, doc id, article id, object id, page url, "
            "url, page"
        ),
        "ad_id": _create_text_field("ad"),
        "page_id": _create_text_field(),
        "count": _create_text_field(
            "counts, frequency, freq, searches, total searches, total unique searches, search count, query count, "
            "search volume, volume, occurrences, impressions, n"
        ),
        "clicked": _create_text_field("is clicked, is click, was clicked, click"),
        "clicks": _create_text_field("click count, total clicks"),
        "query_id": _create_text_field(),
    },
    (("query", *ITEM_FIELDS),),
    dict,
    fallback_fields=("ad_id", "page_id"),
)


class LogColumnMappers:
    """The column mappers for ordinary logs and for User Behavior Insights (UBI)."""

    def __init__(self, renames: Mapping[str, str]) -> None:
        self.default_mapper = _create_mapper(renames)
        self._ubi = _create_mapper(ubi.RENAMES | self.default_mapper.renames)

    def select_mapper(self, names: Sequence[str]) -> ColumnMapper:
        """Return the mapper for a log with the columns `names`."""
        return self._ubi if ubi.has_ubi_columns(names) else self.default_mapper


def _create_mapper(renames: Mapping[str, str]) -> ColumnMapper:
    """Return a mapper in which renaming one item field disables the others."""
    mapped = ColumnMapper(_LOG_SCHEMA, renames).renames
    return ColumnMapper(
        _LOG_SCHEMA, mapped if mapped.keys().isdisjoint(ITEM_FIELDS) else dict.fromkeys(ITEM_FIELDS, "") | mapped
    )
