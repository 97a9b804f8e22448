"""Scoring of pages by the category names alone (dataless classification: Chang et al., 2008)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from indexer.models.categories.hashing import count_words
from indexer.models.categories.matrices import Scores
from indexer.models.categories.vectors import CentredVectors, QuantizedVectors, compute_centroid
from indexer.models.categories.vocabulary import Vocabulary
from indexer.numeric.matrices import SparseMatrix, normalize_rows
from indexer.text.tokenization import extract_content_words

EmbedTexts = Callable[[Sequence[str]], QuantizedVectors]

_LOGIT_SCALE = 25.0
"""Converts a cosine to a logit."""
_LEXICAL_WEIGHT = 0.5
"""The weight of the TF-IDF cosine relative to the vector cosine."""


@dataclass(frozen=True)
class NameScorer:
    """Scores pages by their semantic and lexical similarity to each category's name."""

    vectors: Scores
    terms: SparseMatrix
    """Both have one row per category."""

    @classmethod
    def from_categories(cls, categories: Sequence[str], vectors: QuantizedVectors, vocabulary: Vocabulary) -> Self:
        """Build a scorer. `vectors` holds the embedding of `build_name_prompt(category)` for each category."""
        leaves = (extract_content_words(category.rpartition(">")[2]) for category in categories)
        forms = [" ".join(f"{word} {word[:-1] if word[-1] == 's' else word + 's'}" for word in leaf) for leaf in leaves]
        return cls(CentredVectors(vectors, compute_centroid(vectors))[:], vocabulary.transform(count_words(forms)))

    def compute_scores(self, text_rows: SparseMatrix, vectors: QuantizedVectors) -> Scores:
        """Return a logit per page and category, from the pages' TF-IDF `text_rows` and uncentred `vectors`."""
        # With the site's centroid subtracted, no page of a cookery site would be similar to "Cooking".
        semantic = normalize_rows(vectors.astype(np.float32)) @ self.vectors.T
        similarities: Scores = semantic + _LEXICAL_WEIGHT * (text_rows @ self.terms.T).toarray()
        return _LOGIT_SCALE * similarities


def build_name_prompt(category: str) -> str:
    """Return the text to embed for `category`: its path, most specific segment first, followed by "topics".

    Without the suffix, a single word would be most similar to pages about the word itself.
    """
    return f"{' '.join(reversed(category.split('>')))} topics"


def find_unlabelled_categories(taxonomy: Sequence[str], provided_categories: Sequence[str]) -> list[str]:
    """Return, sorted, the categories of `taxonomy` whose path and last segment both match no provided category."""

    def normalize_name(name: str) -> str:
        return "".join(name.casefold().replace("_", " ").split())

    provided = set(map(normalize_name, provided_categories))
    return sorted(
        name for name in taxonomy if not {normalize_name(name), normalize_name(name.rpartition(">")[2])} & provided
    )
