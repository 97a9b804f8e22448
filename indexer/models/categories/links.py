"""Link graphs over pages: explicit hyperlinks, and implicit links through shared groups such as queries."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from indexer.models.categories.corpus import Corpus
from indexer.models.categories.matrices import Scores
from indexer.models.categories.sparse_product import multiply_sparse_dense
from indexer.numeric.matrices import (
    IntArray,
    SparseMatrix,
    compute_reciprocal,
    count_column_entries,
    count_row_entries,
    scale_matrix,
)

_PROPAGATION_FACTOR = 0.8
"""The fraction of the score that a page receives which it passes on in the next iteration."""


class LinkGraph(Protocol):
    """A weighted graph over the rows of a corpus."""

    def sum_neighbours(self, values: Scores) -> Scores:
        """Return, for each page, the weighted sum of its neighbours' `values`. A page is not its own neighbour."""


@dataclass(frozen=True)
class AdjacencyGraph:
    """A `LinkGraph` stored as an adjacency matrix."""

    weights: SparseMatrix

    def sum_neighbours(self, values: Scores) -> Scores:
        """Return `weights @ values`."""
        return multiply_sparse_dense(self.weights, values)


class GroupGraph:
    """A `LinkGraph` that links the members of each group, without materializing the pairs.

    A query with 100,000 clicked pages takes 100,000 entries here, rather than five billion links.
    """

    def __init__(self, memberships: SparseMatrix, *, damped: bool) -> None:
        """If `damped`, a group casts one vote whatever its size, reduced by the group's IDF."""
        sizes = count_column_entries(memberships)
        self.group_indices = np.flatnonzero(sizes > 1)
        self.memberships, sizes = memberships[:, self.group_indices], sizes[self.group_indices]
        self._group_weights = np.ones((len(sizes), 1), np.float32)
        if damped:
            self._group_weights[:, 0] = _compute_normalized_idf(sizes, memberships.shape[0]) / (sizes - 1)
        else:
            self.memberships = self.memberships.sign()
        self._self_weights = self.memberships.power(2) @ self._group_weights

    def sum_neighbours(self, values: Scores) -> Scores:
        """Return, for each page, the weighted sum of the `values` of the other members of its groups."""
        group_totals = multiply_sparse_dense(self.memberships, values, transposed=True)
        group_totals *= self._group_weights
        sums = multiply_sparse_dense(self.memberships, group_totals)
        sums -= self._self_weights * values
        return sums


def build_paper_graphs(corpus: Corpus) -> dict[str, AdjacencyGraph | GroupGraph]:
    """Return the five unweighted graphs that Shen et al. define, by their names in the paper."""
    incoming = corpus.links.T.tocsr()
    return {
        "LI1": GroupGraph(corpus.groups["search"], damped=False),
        "LI2": GroupGraph(corpus.groups["query"], damped=False),
        "LE1": AdjacencyGraph(incoming),
        "LE2": AdjacencyGraph(corpus.links),
        "LE3": AdjacencyGraph(corpus.links.maximum(incoming)),
    }


def build_damped_graphs(corpus: Corpus) -> dict[str, LinkGraph]:
    """Return the paper's graphs and some more, by name, omitting those that have no edge.

    Edges are weighted by IDF, so that menus, sitemaps and hub queries have little effect.
    """
    source_idf = _compute_normalized_idf(count_row_entries(corpus.links), len(corpus))
    target_idf = _compute_normalized_idf(count_column_entries(corpus.links), len(corpus))
    outgoing = scale_matrix(corpus.links, source_idf, target_idf)
    incoming = outgoing.T.tocsr()
    adjacencies = {
        "links in": incoming,
        "links out": outgoing,
        "links": outgoing.maximum(incoming),
        "parent": corpus.parents,
        "children": corpus.parents.T.tocsr(),
    }
    groups = corpus.groups | {"source": corpus.links.T.tocsr()}
    group_graphs = {f"same {name}": GroupGraph(memberships, damped=True) for name, memberships in groups.items()}
    graphs: dict[str, LinkGraph] = {
        name: AdjacencyGraph(weights) for name, weights in adjacencies.items() if weights.count_nonzero()
    }
    return graphs | {name: graph for name, graph in group_graphs.items() if graph.memberships.nnz}


def spread_labels(graph: LinkGraph, seeds: Scores, iterations: int) -> Scores:
    """Return the scores that each page receives from its neighbours by label spreading (Zhou et al., 2004)."""
    normalizer = compute_reciprocal(np.sqrt(graph.sum_neighbours(np.ones((len(seeds), 1), np.float32))))
    received = np.zeros_like(seeds)
    for _ in range(iterations):
        received = normalizer * graph.sum_neighbours(normalizer * (seeds + _PROPAGATION_FACTOR * received))
    return received


def _compute_normalized_idf(counts: IntArray, page_count: int) -> Scores:
    """Return an IDF that falls from 1 for a count of one to nearly 0 for `page_count`."""
    idf: Scores = 1 - np.log(np.maximum(counts, 1)) / np.log(page_count + 1)
    return idf
