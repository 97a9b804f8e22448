"""The link statistics and classification methods that Shen, Sun, Yang & Chen (WWW 2006) compare."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct
from scipy.sparse import hstack

from indexer.models.categories.accumulator import PageBatch
from indexer.models.categories.corpus import Corpus
from indexer.models.categories.linear import fit_naive_bayes, fit_svm
from indexer.models.categories.links import GroupGraph, LinkGraph, build_paper_graphs
from indexer.models.categories.matrices import UNKNOWN, Labels, compute_priors, encode_one_hot
from indexer.models.categories.virtual_documents import build_anchor_sentences, build_local_text, select_neighbours
from indexer.numeric.matrices import IntArray, SparseMatrix, count_row_entries

Predictor = Callable[[Labels], tuple[Labels, Any]]
"""Maps the training labels to the predicted labels of the evaluated pages, and a mask of those that it covers."""

OWN_TEXT, NEIGHBOUR_LABELS = "own text", "neighbours' labels"
_CLASSIFIERS = {"NB": fit_naive_bayes, "SVM": fit_svm}


class Method(Struct, frozen=True):
    """The names of a method's link type, document type and classifier."""

    links: str
    document: str
    classifier: str


class LinkStatistics(Struct, frozen=True):
    """The size and label consistency of one link type."""

    links: str
    count: int
    """The number of ordered pairs of pages. Two pages that share several queries are linked once for each."""
    coverage: float
    """The fraction of pages that have a link."""
    consistency: float | None
    """The fraction of links between labelled pages that stay within a category, or None if there are none."""


def compute_link_statistics(corpus: Corpus, labels: Labels) -> list[LinkStatistics]:
    """Return the statistics of each of the paper's five link types."""
    is_page, one_hot = np.arange(len(corpus)) < corpus.page_count, encode_one_hot(labels, int(labels.max()) + 1)
    statistics = []
    for name, graph in build_paper_graphs(corpus).items():
        degrees = graph.sum_neighbours(is_page[:, None].astype(np.float32))[is_page]
        votes = graph.sum_neighbours(one_hot)[labels != UNKNOWN].astype(np.float64)
        consistency = float((votes * one_hot[labels != UNKNOWN]).sum() / votes.sum()) if votes.any() else None
        link_count, coverage = int(degrees.sum(dtype=np.float64)), float(np.mean(degrees > 0))
        statistics.append(LinkStatistics(name, link_count, coverage, consistency))
    return statistics


def iter_methods(
    corpus: Corpus, pages: IntArray, category_count: int, iter_batches: Callable[[], Iterable[PageBatch]]
) -> Iterator[tuple[Method, Predictor]]:
    """Yield each method that covers any of `pages`, with its predictor.

    A predictor trains on those of `pages` whose labels it is passed. `iter_batches` rereads the corpus's pages.
    """
    own_text = corpus.documents["text"][pages]

    def iter_classifiers(links: str, document: str, rows: SparseMatrix) -> Iterator[tuple[Method, Predictor]]:
        if rows.nnz:
            for name in _CLASSIFIERS:
                yield Method(links, document, name), partial(predict_from_documents, rows, pages, category_count, name)
        if rows.nnz and own_text.nnz and rows is not own_text:
            predictor = partial(predict_from_documents, hstack([own_text, rows], "csr"), pages, category_count, "SVM")
            yield Method(links, f"{document} + {OWN_TEXT}", "SVM"), predictor

    yield from iter_classifiers("none", OWN_TEXT, own_text)
    for name, graph in build_paper_graphs(corpus).items():
        if (neighbours := select_neighbours(graph, pages)).is_empty():
            continue
        yield Method(name, NEIGHBOUR_LABELS, "vote"), partial(predict_from_neighbours, graph, pages, category_count)
        yield from iter_classifiers(name, "local text", build_local_text(corpus, neighbours, len(pages)))
        if name == "LE1":
            yield from iter_classifiers(name, "anchor text", corpus.documents["anchors"][pages])
            yield from iter_classifiers(name, "extended anchor text", corpus.documents["contexts"][pages])
        if isinstance(graph, GroupGraph) and corpus.documents["text"].nnz:
            groups = graph.group_indices[neighbours["group"].to_numpy()]
            query_indices = corpus.search_query_indices[groups] if name == "LI1" else groups
            neighbours = neighbours.with_columns(query=pl.Series(query_indices))
            anchor_sentences = build_anchor_sentences(iter_batches(), neighbours, corpus.queries, len(pages))
            yield from iter_classifiers(name, "anchor sentences", anchor_sentences)


def predict_from_neighbours(
    graph: LinkGraph, pages: IntArray, category_count: int, labels: Labels
) -> tuple[Labels, Any]:
    """Return the majority label of each page's neighbours, and a mask of the pages that have a labelled neighbour.

    A tie, or the absence of votes, is resolved in favour of the larger category.
    """
    votes = graph.sum_neighbours(encode_one_hot(labels, category_count))[pages]
    return np.argmax(votes + compute_priors(labels, category_count).astype(np.float64), axis=1), votes.any(axis=1)


def predict_from_documents(
    documents: SparseMatrix, pages: IntArray, category_count: int, classifier: str, labels: Labels
) -> tuple[Labels, Any]:
    """Fit `classifier` ("NB" or "SVM"), and return each page's label and a mask of the non-empty documents.

    `documents` has one row per element of `pages`. An empty document gets the largest category.
    """
    is_covered = count_row_entries(documents) > 0
    training_rows = np.flatnonzero(is_covered & (labels[pages] != UNKNOWN))
    model = _CLASSIFIERS[classifier](documents[training_rows], labels[pages][training_rows], category_count)
    predicted = model.compute_scores(documents).argmax(axis=1)
    return np.where(is_covered, predicted, compute_priors(labels, category_count).argmax()), is_covered
