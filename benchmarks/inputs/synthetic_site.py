"""A generated site with categories: pages of 100 words, each with ten links and ten clicks on average."""

import string

import numpy as np
import polars as pl

from indexer.models.categories.vectors import DIMENSIONS
from indexer.numeric.vectors import encode_query_vector, encode_stored_vector, normalize_vector

CATEGORIES = [f"Section {letter}" for letter in string.ascii_uppercase[:20]]
WORDS_PER_PAGE, TITLE_WORDS, LINKS_PER_PAGE, CLICKS_PER_PAGE = 100, 6, 10, 10
VOCABULARY_SIZE = 100_000
LABELLED_FRACTION = 0.1
TOPICAL_WORD_FRACTION, TOPICAL_LINK_FRACTION = 0.03, 0.4
"""The fractions that indicate the category. They are low, so that no single signal is sufficient."""


class SyntheticSite:
    def __init__(self, page_count):
        rng = np.random.default_rng(0)
        self.page_count, self.labels = page_count, rng.integers(len(CATEGORIES), size=page_count)
        self._labelled = rng.random(page_count) < LABELLED_FRACTION
        self._by_category, self._sizes = np.argsort(self.labels), np.bincount(self.labels)
        letters = rng.choice(list(string.ascii_lowercase), (VOCABULARY_SIZE, 8))
        self._words = np.array(["".join(word[: 3 + n % 6]) for n, word in enumerate(letters)], object)
        self._centroids = rng.normal(size=(len(CATEGORIES), DIMENSIONS))

    def generate_documents(self, start, stop):
        """Yield the pages from `start` to `stop`, as indexing would store them."""
        rng, indices = np.random.default_rng(start + 1), np.arange(start, min(stop, self.page_count))
        texts = self._sample_words(rng, self.labels[indices], WORDS_PER_PAGE).tolist()
        targets = (
            self._sample_pages(rng, np.repeat(self.labels[indices], LINKS_PER_PAGE))
            .reshape(-1, LINKS_PER_PAGE)
            .tolist()
        )
        vectors = 0.08 * self._centroids[self.labels[indices]] + rng.normal(size=(len(indices), DIMENSIONS))
        for page, words, target_pages, vector in zip(
            indices.tolist(), texts, targets, map(normalize_vector, vectors), strict=True
        ):
            anchors = (
                " ".join(words[offset : offset + 2])
                for offset in range(0, WORDS_PER_PAGE, WORDS_PER_PAGE // LINKS_PER_PAGE)
            )
            terms = [{"term": word, "weight": 0.5} for word in words[:12]]
            document = {
                "id": str(page),
                "url": self._get_url(page),
                "canonical_url": self._get_url(page),
                "title": " ".join(words[-TITLE_WORDS:]),
                "text": " ".join(words),
                "links": [
                    {"url": self._get_url(target_page), "anchor": text}
                    for target_page, text in zip(target_pages, anchors, strict=True)
                ],
                "vector": encode_stored_vector(vector),
                "terms": words[:12],
                "match_params": {"terms": terms, "vector": encode_query_vector(vector)},
            }
            if self._labelled[page]:
                name = CATEGORIES[self.labels[page]]
                document |= {"category": name, "category_confidence": 1.0, "category_source": "given"}
                document["category_path"] = [name.lower()]
            yield document

    def generate_clicks(self):
        """Return a log with two clicks per search. One hub query leads to a tenth of the pages."""
        rng, search_count = np.random.default_rng(0), self.page_count * CLICKS_PER_PAGE // 2
        topics = rng.integers(len(CATEGORIES), size=self.page_count)
        queries = pl.Series([" ".join(words) for words in self._sample_words(rng, topics, 3).tolist()])
        query_indices = (self.page_count * rng.random(search_count) ** 2).astype(int).repeat(2)
        items, hub_size = self._sample_pages(rng, topics[query_indices]), self.page_count // 10
        items[:hub_size], query_indices[:hub_size] = rng.permutation(self.page_count)[:hub_size], 0
        users = rng.integers(self.page_count // 2, size=search_count).repeat(2)
        return pl.DataFrame({"user": users, "action": "click", "query": queries[query_indices], "item": items})

    def _get_url(self, page):
        directory, slug = self._words[page // 500 % VOCABULARY_SIZE], self._words[page % VOCABULARY_SIZE]
        return f"https://site.example/{directory}/{slug}-{page}"

    def _sample_words(self, rng, topics, length):
        ranks = (VOCABULARY_SIZE ** rng.random((len(topics), length))).astype(int) - 1  # Zipf's law.
        shifts = (rng.random(ranks.shape) < TOPICAL_WORD_FRACTION) * (topics[:, None] + 1) * (VOCABULARY_SIZE // 25)
        return self._words[(ranks + shifts) % VOCABULARY_SIZE]

    def _sample_pages(self, rng, topics):
        """Return a page per topic: from that category with probability `TOPICAL_LINK_FRACTION`, else uniformly."""
        offsets = (np.cumsum(self._sizes) - self._sizes)[topics] + rng.integers(self._sizes[topics])
        random_pages = rng.integers(self.page_count, size=len(topics))
        return np.where(rng.random(len(topics)) < TOPICAL_LINK_FRACTION, self._by_category[offsets], random_pages)
