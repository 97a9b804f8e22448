"""Streaming accumulation of page features. Term counts are retained, and the text is discarded after each batch."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from indexer.domain.records import Page
from indexer.domain.urls import canonicalize_url
from indexer.models.categories.content import compute_fingerprint, count_field_terms, iter_link_contexts
from indexer.models.categories.hashing import count_words
from indexer.models.categories.matrices import SparseRowBuffer
from indexer.models.categories.vectors import DIMENSIONS, QuantizedVectors, decode_vectors
from indexer.numeric.matrices import IntArray, SparseMatrix

PageBatch = tuple[Sequence[Page], Sequence[str | None]]
"""Pages and their stored vectors."""

_MAX_CONTEXTS_PER_TARGET = 50
"""The text of further links adds no information about a page, and a menu's would dominate the rest."""
_CONTEXT_BUDGET, _MAX_CONTEXTS_PER_TARGET_OVER_BUDGET = 1_500_000, 2
"""Once this many link contexts are retained in total, the lower limit per target applies."""


class PageAccumulator:
    """Collects the identifiers, term counts, vectors and links of batches of pages."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.urls: list[str] = []
        self.categories: list[str | None] = []
        self.fingerprints: list[int] = []
        self.linked_urls: dict[str, int] = {}
        """The index of each distinct link target."""
        self._term_counts: dict[str, SparseRowBuffer] = defaultdict(lambda: SparseRowBuffer(np.uint8))
        self._vectors = bytearray()
        self._links: list[tuple[IntArray, IntArray, NDArray[np.bool_]]] = []
        self._context_counts: Counter[int] = Counter()
        self._total_context_count = 0
        self.add_batch([], [])

    def add_batch(self, pages: Sequence[Page], stored_vectors: Sequence[str | None]) -> None:
        """Append the features of `pages`. `stored_vectors` has one element per page."""
        self._add_links(pages)
        self.ids += [page.id for page in pages]
        self.urls += [canonicalize_url(page.url or page.id) for page in pages]
        self.categories += [page.category for page in pages]
        self.fingerprints += map(compute_fingerprint, pages)
        self._vectors += decode_vectors(stored_vectors).tobytes()
        for field, counts in count_field_terms(pages).items():
            self._term_counts[field].append_rows(counts)

    def get_links(self) -> list[IntArray]:
        """Return each link's source page, its index in `linked_urls`, and whether it has a row of anchor counts."""
        return [np.concatenate(column) for column in zip(*self._links, strict=True)]

    def get_padded_vectors(self, row_count: int) -> QuantizedVectors:
        """Return the pages' vectors, padded with zero rows to `row_count`."""
        self._vectors += bytes(row_count * DIMENSIONS - len(self._vectors))
        return np.frombuffer(self._vectors, np.int8).reshape(row_count, DIMENSIONS)

    def pop_counts(self, field: str) -> SparseMatrix:
        """Return the term counts of `field`, and remove them from the accumulator to free memory."""
        return self._term_counts.pop(field).to_matrix()

    def _add_links(self, pages: Sequence[Page]) -> None:
        is_within_budget = self._total_context_count < _CONTEXT_BUDGET
        max_contexts = _MAX_CONTEXTS_PER_TARGET if is_within_budget else _MAX_CONTEXTS_PER_TARGET_OVER_BUDGET
        targets, has_context, anchors, contexts = [], [], [], []
        for page in pages:
            for link, context in zip(page.links, iter_link_contexts(page), strict=True):
                targets.append(target := self.linked_urls.setdefault(link.url, len(self.linked_urls)))
                has_context.append(is_retained := bool(context) and self._context_counts[target] < max_contexts)
                if is_retained:
                    self._context_counts[target] += 1
                    anchors.append(link.anchor)
                    contexts.append(context)
        rows = np.arange(len(self.ids), len(self.ids) + len(pages), dtype=np.int32)
        sources = np.repeat(rows, [len(page.links) for page in pages])
        self._links.append((sources, np.array(targets, np.int32), np.array(has_context, np.bool_)))
        self._term_counts["anchors"].append_rows(count_words(anchors))
        self._term_counts["contexts"].append_rows(count_words(contexts))
        self._total_context_count += len(anchors)
