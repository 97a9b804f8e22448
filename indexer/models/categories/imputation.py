"""Imputation of vectors for pages that have no text."""

from dataclasses import replace

import numpy as np

from indexer.models.categories.category_names import EmbedTexts
from indexer.models.categories.corpus import Corpus
from indexer.models.categories.page_resolver import strip_url
from indexer.numeric.matrices import count_row_entries

_MAX_IMPUTED_PAGES, _QUERIES_PER_DESCRIPTION = 100_000, 8
"""The pages with the most queries take priority. Embedding costs a few milliseconds of CPU per page."""


def impute_vectors(corpus: Corpus, embed_texts: EmbedTexts) -> Corpus:
    """Return a corpus in which a page with no text and no vector has the embedding of its URL and top queries."""
    query_weights = corpus.groups["query"]
    is_empty = (count_row_entries(corpus.documents["text"]) == 0) & ~corpus.vectors.any(axis=1)
    query_counts = (count_row_entries(query_weights) * is_empty)[: corpus.page_count]
    pages = np.argsort(-query_counts, kind="stable")[: min(_MAX_IMPUTED_PAGES, int(np.count_nonzero(query_counts)))]
    if not len(pages):
        return corpus

    def describe_page(page: int) -> str:
        entries = slice(*query_weights.indptr[page : page + 2])
        order = np.argsort(-query_weights.data[entries], kind="stable")[:_QUERIES_PER_DESCRIPTION]
        url = strip_url(corpus.identifiers[page]) if "." in corpus.identifiers[page] else ""
        return " ".join([url, *(corpus.queries[index] for index in query_weights.indices[entries][order])])

    vectors = corpus.vectors.copy()
    vectors[pages] = embed_texts([describe_page(page) for page in pages])
    return replace(corpus, vectors=vectors)
