"""A site and its click log as matrices."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import vstack

from indexer.domain.records import get_item_key
from indexer.domain.urls import canonicalize_url
from indexer.models.categories.accumulator import PageAccumulator, PageBatch
from indexer.models.categories.clicks import Clicks
from indexer.models.categories.content import CONTENT_FIELDS
from indexer.models.categories.hashing import count_character_ngrams, count_words
from indexer.models.categories.matrices import CHUNK_ROWS, UNKNOWN
from indexer.models.categories.page_resolver import PageResolver, get_directory, strip_url
from indexer.models.categories.vectors import QuantizedVectors
from indexer.models.categories.vocabulary import MAX_ENTRIES, PooledCounts, Vocabulary
from indexer.numeric.matrices import IntArray, SparseMatrix, build_incidence_matrix

MAX_NON_PAGE_ITEMS = 200_000
_MAX_TEXT_ENTRIES = 3 * MAX_ENTRIES


@dataclass(frozen=True)
class Corpus:
    """The training data. Its rows are the pages, followed by the other clicked items, such as ads."""

    identifiers: list[str]
    """Each row's canonical URL, or else its id."""
    fingerprints: IntArray
    provided_categories: list[str | None]
    canonical_indices: IntArray
    """For each page, the index of the first page with the same URL, which gets the links and clicks of all of them."""
    vocabularies: dict[str, Vocabulary]
    documents: dict[str, SparseMatrix]
    """TF-IDF rows by field: `CONTENT_FIELDS`, the anchors and contexts of incoming links, and the page's queries."""
    vectors: QuantizedVectors
    links: SparseMatrix
    """The adjacency matrix, with sources as rows and targets as columns."""
    parents: SparseMatrix
    """The adjacency matrix from each page to the page at its URL's parent directory."""
    groups: dict[str, SparseMatrix]
    """Membership matrices: a column per query, search (one user's query), user, directory or link target.

    A link target need not be indexed. The keys appear in the signal names that users see.
    """
    queries: list[str]
    search_query_indices: IntArray
    """The query index of each search."""
    page_click_count: int

    def __len__(self) -> int:
        return len(self.identifiers)

    @property
    def page_count(self) -> int:
        """The number of leading rows that are pages."""
        return len(self.provided_categories)

    @classmethod
    def from_batches(cls, batches: Iterable[PageBatch], clicks: Clicks) -> Self:
        """Build the corpus in one pass over `batches`, without retaining their text."""
        pages = PageAccumulator()
        for batch in batches:
            pages.add_batch(*batch)
        page_count, resolver = len(pages.ids), PageResolver(pages.ids, pages.urls)
        clicked_rows, non_page_items = _resolve_clicked_rows(clicks, resolver, page_count)
        row_count, directories = page_count + len(non_page_items), [get_directory(strip_url(url)) for url in pages.urls]

        sources, url_indices, has_context = pages.get_links()
        sources, targets = resolver.canonical_indices[sources], resolver.resolve_all(pages.linked_urls)[url_indices]
        target_groups = np.where(targets == UNKNOWN, row_count + url_indices, targets)
        targets[targets == sources] = UNKNOWN
        (user_indices, query_indices, _), searches = clicks.rows.T, clicks.compute_search_indices()
        search_query_indices = np.zeros(searches.max(initial=0) + 1, np.int32)
        search_query_indices[searches[searches != UNKNOWN]] = query_indices[searches != UNKNOWN]
        groups = {
            "query": _compute_query_weights(clicked_rows, query_indices, (row_count, len(clicks.queries))),
            "search": _build_binary_matrix(clicked_rows, searches, row_count),
            "user": _build_binary_matrix(clicked_rows, user_indices, row_count),
            "folder": _build_binary_matrix(resolver.canonical_indices, _factorize_strings(directories), row_count),
            "target": _build_binary_matrix(sources, target_groups, row_count),
        }
        vocabularies, documents, category_count = {}, {}, len(set(pages.categories)) or 1
        for field, counts in _iter_field_counts(pages, targets[has_context], groups["query"], clicks.queries):
            max_entries = _MAX_TEXT_ENTRIES if field == "text" else MAX_ENTRIES
            vocabularies[field] = Vocabulary.fit(counts, category_count, max_entries)
            documents[field] = vocabularies[field].transform(counts)
        parent_indices = resolver.resolve_all(directories)
        return cls(
            identifiers=pages.urls + non_page_items,
            fingerprints=np.array(pages.fingerprints, np.int64),
            provided_categories=pages.categories,
            canonical_indices=resolver.canonical_indices,
            vocabularies=vocabularies,
            documents=documents,
            vectors=pages.get_padded_vectors(row_count),
            links=_build_binary_matrix(sources, targets, row_count, row_count),
            parents=_build_binary_matrix(resolver.canonical_indices, parent_indices, row_count, row_count),
            groups=groups,
            queries=clicks.queries,
            search_query_indices=search_query_indices,
            page_click_count=int(np.count_nonzero((clicked_rows != UNKNOWN) & (clicked_rows < page_count))),
        )


def _iter_field_counts(
    pages: PageAccumulator, context_targets: IntArray, query_weights: SparseMatrix, queries: list[str]
) -> Iterator[tuple[str, SparseMatrix | PooledCounts]]:
    """Yield the term counts of one field at a time, since all fields together would not fit in memory."""
    row_count, context_count = query_weights.shape[0], len(context_targets)
    for field in CONTENT_FIELDS:
        counts = pages.pop_counts(field)
        counts.resize(row_count, counts.shape[1])
        yield field, counts
    for field in "anchors", "contexts":
        incoming = _build_binary_matrix(context_targets, np.arange(context_count), row_count, context_count)
        yield field, PooledCounts(incoming, pages.pop_counts(field))
    chunks = [queries[start : start + CHUNK_ROWS] for start in range(0, len(queries) or 1, CHUNK_ROWS)]
    yield "query words", PooledCounts(query_weights, vstack([count_words(chunk, bigrams=True) for chunk in chunks]))
    yield "query letters", PooledCounts(query_weights, vstack([count_character_ngrams(chunk) for chunk in chunks]))


def _resolve_clicked_rows(clicks: Clicks, resolver: PageResolver, page_count: int) -> tuple[IntArray, list[str]]:
    """Return each click's corpus row, and the identifiers of the most clicked items that are not pages."""
    item_indices, items = clicks.rows[:, 2], clicks.items
    item_rows, non_page_rows = resolver.resolve_all(get_item_key("pages", item) for item in items), dict[str, int]()
    by_click_count = np.argsort(-np.bincount(item_indices, minlength=len(items)), kind="stable")
    for index in by_click_count[item_rows[by_click_count] == UNKNOWN][:MAX_NON_PAGE_ITEMS]:
        identifier = canonicalize_url(get_item_key("ads", items[index]))
        item_rows[index] = non_page_rows.setdefault(identifier, page_count + len(non_page_rows))
    return item_rows[item_indices], list(non_page_rows)


def _compute_query_weights(clicked_rows: IntArray, query_indices: IntArray, shape: tuple[int, int]) -> SparseMatrix:
    """Return `1 + log(users who clicked)` for each (row, query) pair that has a click."""
    is_known = (clicked_rows != UNKNOWN) & (query_indices != UNKNOWN)
    weights = build_incidence_matrix(
        clicked_rows[is_known], query_indices[is_known], shape, np.ones(is_known.sum(), np.float32)
    )
    weights.data = 1 + np.log(weights.data)
    return weights


def _build_binary_matrix(
    rows: IntArray, columns: IntArray, row_count: int, column_count: int | None = None
) -> SparseMatrix:
    """Return a matrix with 1 at each (row, column) pair in which neither is `UNKNOWN`."""
    is_known = (rows != UNKNOWN) & (columns != UNKNOWN)
    shape = row_count, int(columns.max(initial=0)) + 1 if column_count is None else column_count
    return build_incidence_matrix(rows[is_known], columns[is_known], shape)


def _factorize_strings(values: list[str]) -> IntArray:
    """Return an integer code for each value, equal for equal values. The empty string is `UNKNOWN`."""
    codes = {"": UNKNOWN}
    return np.array([codes.setdefault(value, len(codes)) for value in values], np.int32)
