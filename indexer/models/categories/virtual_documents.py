"""The virtual documents of Shen et al.: a page represented by text from the pages that it is linked to."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl
from scipy.sparse import vstack

from indexer.models.categories.accumulator import PageBatch
from indexer.models.categories.content import MAX_TEXT_CHARACTERS
from indexer.models.categories.corpus import Corpus
from indexer.models.categories.hashing import count_words
from indexer.models.categories.links import AdjacencyGraph, GroupGraph
from indexer.models.categories.matrices import keep_top_k
from indexer.models.categories.vocabulary import Vocabulary
from indexer.numeric.matrices import IntArray, SparseMatrix, build_incidence_matrix, normalize_sparse_rows
from indexer.text.sentences import split_sentences
from indexer.text.tokenization import tokenize_words

MAX_NEIGHBOURS = 30
"""A page uses the text of the neighbours to which it has the most links. The paper has no limit."""
_MAX_LOCAL_TEXT_TERMS = 1_000
_CHUNK_ROWS = 500


def select_neighbours(graph: AdjacencyGraph | GroupGraph, pages: IntArray) -> pl.DataFrame:
    """Return the links of each of `pages` to at most `MAX_NEIGHBOURS` neighbours.

    The columns are `row` (an index into `pages`), `neighbour` and, for a `GroupGraph`, the `group` that links them.
    """
    if isinstance(graph, AdjacencyGraph):
        pairs = _list_coordinates(graph.weights[pages], "row", "neighbour")
    else:
        members = _list_coordinates(graph.memberships, "neighbour", "group").sample(fraction=1, shuffle=True, seed=0)
        members = members.filter(pl.int_range(pl.len()).over("group") <= MAX_NEIGHBOURS)
        pairs = _list_coordinates(graph.memberships[pages], "row", "group").join(members, on="group")
        pairs = pairs.filter(pl.col("neighbour") != pl.lit(pl.Series(pages)).gather(pl.col("row")))
    ranked = pairs.group_by("row", "neighbour").len().sort("len", "neighbour", descending=[True, False])
    closest = ranked.filter(pl.int_range(pl.len()).over("row") < MAX_NEIGHBOURS)
    return pairs.join(closest, on=["row", "neighbour"], how="semi").sort(pl.all())


def build_local_text(corpus: Corpus, neighbours: pl.DataFrame, row_count: int) -> SparseMatrix:
    """Return, for each row of `select_neighbours`, the normalized top terms of its neighbours' text and metadata."""
    adjacency = build_incidence_matrix(
        neighbours["row"].to_numpy(), neighbours["neighbour"].to_numpy(), (row_count, len(corpus))
    )
    chunks = (adjacency[start : start + _CHUNK_ROWS] for start in range(0, row_count, _CHUNK_ROWS))
    documents = [keep_top_k(chunk @ corpus.documents["text"], _MAX_LOCAL_TEXT_TERMS) for chunk in chunks]
    return normalize_sparse_rows(vstack(documents, "csr"))


def build_anchor_sentences(
    batches: Iterable[PageBatch], neighbours: pl.DataFrame, queries: list[str], row_count: int
) -> SparseMatrix:
    """Return TF-IDF rows of the neighbours' sentences that contain every word of the linking query.

    `neighbours` is a result of `select_neighbours` with an additional column `query`, an index into `queries`.
    """
    excerpts = neighbours.select("neighbour", "query").unique().sort(pl.all()).with_row_index("excerpt")
    queries_by_page = defaultdict(list)
    for page_index, query_index in excerpts.select("neighbour", "query").iter_rows():
        queries_by_page[page_index].append(queries[query_index])
    page_counts = [
        count_words(_extract_excerpts(page.title, page.text, queries_by_page[index]))
        for index, page in enumerate(page for pages, _ in batches for page in pages)
        if index in queries_by_page
    ]
    counts = vstack([count_words([]), *page_counts], "csr")
    counts.resize(excerpts.height, counts.shape[1])  # Clicked items that are not pages come last, and have no text.
    pairs = neighbours.join(excerpts, on=["neighbour", "query"])
    counts = (
        build_incidence_matrix(pairs["row"].to_numpy(), pairs["excerpt"].to_numpy(), (row_count, excerpts.height))
        @ counts
    )
    return Vocabulary.fit(counts).transform(counts)


def _extract_excerpts(title: str, text: str, queries: list[str]) -> list[str]:
    """Return, for each query, the concatenated sentences that contain all of its words."""
    page_sentences = [title, *(text[start:end] for start, end in split_sentences(text, 0, MAX_TEXT_CHARACTERS))]
    postings = defaultdict(set)
    for index, sentence in enumerate(page_sentences):
        for word in tokenize_words(sentence):
            postings[word].add(index)
    matches = (set.intersection(*(postings[word] for word in tokenize_words(query) or [""])) for query in queries)
    return [" ".join(page_sentences[index] for index in sorted(indices)) for indices in matches]


def _list_coordinates(matrix: SparseMatrix, row_name: str, column_name: str) -> pl.DataFrame:
    rows, columns = matrix.nonzero()
    return pl.DataFrame({row_name: rows, column_name: columns}, {row_name: pl.Int64, column_name: pl.Int64})
