"""The trained category model and its serialization: a label for each corpus row, and a classifier for other records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from indexer.domain.records import Page
from indexer.domain.urls import canonicalize_url, is_web_url
from indexer.models.categories.category_names import NameScorer
from indexer.models.categories.classifier import Classifier, LinearScorer, select_labels
from indexer.models.categories.content import compute_fingerprint, hash_json
from indexer.models.categories.hashing import BUCKET_COUNT
from indexer.models.categories.matrices import UNKNOWN, Labels, Scores
from indexer.models.categories.vectors import decode_vectors
from indexer.models.categories.vocabulary import Vocabulary
from indexer.numeric.matrices import IntArray
from indexer.numeric.serialization import Buffer, deserialize_arrays, serialize_arrays

_MAX_CLICK_CONFIDENCE = 0.95
"""Below 1, so that an ad's own text can outweigh its clicks or its landing page."""


def hash_page_identifier(identifier: str) -> int:
    """Return the key of a page's URL or id. Ids are namespaced, since ads and pages are often both numbered from 1."""
    return hash_json(identifier if is_web_url(identifier) else ["page", identifier])


class Prediction(Struct, frozen=True):
    """A record's predicted category, with its estimated probability."""

    category: str
    confidence: float
    source: str
    """`learned` (all signals), `content` (the record alone) or `clicks` (an ad's text and clicks)."""


@dataclass(frozen=True)
class LabelTable:
    """A lookup table from sorted 64-bit keys to labels and confidences."""

    keys: IntArray
    labels: Labels
    confidence_percents: IntArray

    @classmethod
    def from_predictions(cls, keys: IntArray, labels: Labels, confidences: Scores) -> Self:
        """Build a table from parallel arrays. The first occurrence of a repeated key wins."""
        keys, indices = np.unique(keys, return_index=True)
        return cls(keys, labels[indices].astype(np.int32), np.rint(100 * confidences[indices]).astype(np.uint8))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        """Restore a table from the result of `to_arrays`."""
        return cls(arrays["keys"], arrays["labels"], arrays["percents"])

    def to_arrays(self) -> dict[str, Any]:
        """Return the columns under their stored keys."""
        return {"keys": self.keys, "labels": self.labels, "percents": self.confidence_percents}

    def look_up(self, keys: Sequence[int]) -> tuple[Labels, Scores]:
        """Return each key's label and confidence. A missing key gets `UNKNOWN` and an arbitrary confidence."""
        indices = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        labels = np.where(self.keys[indices] == keys, self.labels[indices], UNKNOWN)
        return labels, self.confidence_percents[indices] / 100


@dataclass(frozen=True)
class CategoryModel:
    """Predicts the categories of pages and ads."""

    categories: list[str]
    classifier: Classifier
    labels_by_fingerprint: LabelTable
    """The labels of pages. Keyed by fingerprint, so that a label is invalidated when its page changes."""
    labels_by_identifier: LabelTable
    """The labels of pages and other clicked items, keyed by the hash of the canonical URL, or else of the id."""

    def predict_pages(self, pages: Sequence[Page], stored_vectors: Sequence[str | None]) -> list[Prediction]:
        """Return a prediction per page: the stored one if the page is unchanged, and otherwise the classifier's."""
        labels, confidences = self.labels_by_fingerprint.look_up([compute_fingerprint(page) for page in pages])
        sources = np.where(labels == UNKNOWN, "content", "learned")
        if unseen := np.flatnonzero(labels == UNKNOWN).tolist():
            vectors = decode_vectors([stored_vectors[i] for i in unseen], len(self.classifier.centroid))
            probabilities, _ = self.classifier.predict_probabilities([pages[i] for i in unseen], vectors)
            labels[unseen], confidences[unseen] = select_labels(probabilities)
        return [self._build_prediction(*values) for values in zip(labels, confidences, sources, strict=True)]

    def predict_ads(self, ads: Sequence[Page], stored_vectors: Sequence[str | None]) -> list[Prediction | None]:
        """Return a prediction per ad, or None for an ad with no known term, vector, click or landing page.

        Each ad is passed as a `Page` with the ad's id, URL and text.
        """
        by_id = self.labels_by_identifier.look_up([hash_json(canonicalize_url(ad.id)) for ad in ads])
        by_url = self.labels_by_identifier.look_up([hash_page_identifier(canonicalize_url(ad.url or "")) for ad in ads])
        click_labels, click_confidences = (
            np.where(by_id[0] == UNKNOWN, *columns) for columns in zip(by_url, by_id, strict=True)
        )
        text_pages = [Page(id="", title=ad.title, text=ad.text) for ad in ads]
        vectors = decode_vectors(stored_vectors, len(self.classifier.centroid))
        probabilities, has_features = self.classifier.predict_probabilities(text_pages, vectors)
        priors, rows = self.classifier.compute_priors(), np.flatnonzero(click_labels != UNKNOWN)
        # Bayes's rule, assuming that text and clicks are conditionally independent.
        odds_ratios = _compute_capped_odds(click_confidences[rows]) / _compute_capped_odds(priors[click_labels[rows]])
        probabilities[rows, click_labels[rows]] *= np.maximum(odds_ratios, 1)
        labels, confidences = select_labels(probabilities / probabilities.sum(axis=1, keepdims=True))
        sources = np.where(click_labels == UNKNOWN, "content", "clicks")
        has_features[rows] = True
        return [
            self._build_prediction(labels[i], confidences[i], sources[i]) if has_features[i] else None
            for i in range(len(ads))
        ]

    def _build_prediction(self, label: int, confidence: float, source: str) -> Prediction:
        return Prediction(self.categories[label], round(float(confidence), 2), str(source))

    def to_bytes(self, pages_version: str) -> bytes:
        """Serialize the model, with the version of the pages that it was trained on.

        The string keys here are the stored format, and are independent of the attribute names.
        """
        classifier = self.classifier
        name_terms, vocabularies = classifier.name_scorer.terms, classifier.vocabularies.items()
        groups: dict[str, dict[str, Any]] = {
            "own": {
                "learned": classifier.trained_categories,
                "shares": classifier.trained_priors,
                "centre": classifier.centroid,
                "bias": classifier.scorer.bias,
            },
            "weights": classifier.scorer.weights,
            "terms": {field: vocabulary.terms for field, vocabulary in vocabularies},
            "rarity": {field: vocabulary.idf for field, vocabulary in vocabularies},
            "limit": {field: np.array(vocabulary.max_terms_per_row) for field, vocabulary in vocabularies},
            "names": {
                "vectors": classifier.name_scorer.vectors,
                "data": name_terms.data,
                "indices": name_terms.indices,
                "indptr": name_terms.indptr,
            },
            "pages": self.labels_by_fingerprint.to_arrays(),
            "clicked": self.labels_by_identifier.to_arrays(),
        }
        arrays = {f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()}
        name_weights = [classifier.name_logit_weight, classifier.name_mixture_weight]
        return serialize_arrays(arrays, {"stamp": pages_version, "categories": self.categories, "names": name_weights})

    @classmethod
    def from_bytes(cls, buffer: Buffer) -> Self:
        """Restore a model from the result of `to_bytes`. Its arrays are views of `buffer`."""
        arrays, metadata = deserialize_arrays(buffer)

        def get_group(name: str) -> dict[str, Any]:
            return {key.partition("/")[2]: array for key, array in arrays.items() if key.startswith(f"{name}/")}

        parameters, names, idf, term_limits = map(get_group, ("own", "names", "rarity", "limit"))
        name_terms = csr_array(
            (names["data"], names["indices"], names["indptr"]), (len(names["vectors"]), len(idf["text"]))
        )
        classifier = Classifier(
            trained_categories=parameters["learned"],
            trained_priors=parameters["shares"],
            scorer=LinearScorer(get_group("weights"), parameters["bias"]),
            vocabularies={
                field: Vocabulary(terms, idf[field], BUCKET_COUNT, int(term_limits[field]))
                for field, terms in get_group("terms").items()
            },
            centroid=parameters["centre"],
            name_scorer=NameScorer(names["vectors"], name_terms),
            name_logit_weight=metadata["names"][0],
            name_mixture_weight=metadata["names"][1],
        )
        return cls(
            metadata["categories"],
            classifier,
            labels_by_fingerprint=LabelTable.from_arrays(get_group("pages")),
            labels_by_identifier=LabelTable.from_arrays(get_group("clicked")),
        )


def _compute_capped_odds(probabilities: Scores) -> Scores:
    capped: Scores = np.minimum(probabilities, _MAX_CLICK_CONFIDENCE)
    return capped / (1 - capped)
