"""Training of the category model from a corpus, its provided labels and an optional taxonomy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from indexer.domain.errors import InputError
from indexer.models.categories.category_names import (
    EmbedTexts,
    NameScorer,
    build_name_prompt,
    find_unlabelled_categories,
)
from indexer.models.categories.classifier import Classifier, LinearScorer, select_labels_in_chunks
from indexer.models.categories.content import hash_json
from indexer.models.categories.corpus import Corpus
from indexer.models.categories.matrices import UNKNOWN, Labels, Scores, compute_in_chunks, compute_priors
from indexer.models.categories.model import CategoryModel, LabelTable, hash_page_identifier
from indexer.models.categories.pseudo_labels import add_pseudo_labels
from indexer.models.categories.signals import SignalExtractor
from indexer.models.categories.stacking import StartProgress, stack_signals
from indexer.models.categories.stacking_model import StackingModel
from indexer.numeric.matrices import IntArray

MAX_CATEGORIES = 5_000
MAX_SCORE_COUNT = 200_000_000
"""The limit on pages times categories. Several arrays of that size are in memory at once."""
_MAX_NAME_MIXTURE_WEIGHT = 0.5
"""With no provided labels, the weight of the name scores against the model trained on their pseudo-labels."""


@dataclass(frozen=True)
class TrainingResult:
    """A trained model, with its predictions on the corpus and its validation figures."""

    model: CategoryModel
    labels: Labels
    """Each page's label, provided or predicted."""
    accuracy: float | None
    """The accuracy on held-out provided labels, or None if none could be held out."""
    signal_importances: dict[str, float]


def validate_problem_size(page_count: int, category_count: int) -> None:
    """Raise `InputError` if the counts exceed `MAX_CATEGORIES` or `MAX_SCORE_COUNT`."""
    if category_count > MAX_CATEGORIES or page_count * category_count > MAX_SCORE_COUNT:
        raise InputError(
            f"The category count must be at most {MAX_CATEGORIES:,}, and pages times categories at most "
            f"{MAX_SCORE_COUNT:,}, got {page_count:,} pages in {category_count:,} categories. Use broader categories."
        )


def encode_provided_labels(corpus: Corpus) -> tuple[list[str], Labels]:
    """Return the sorted provided categories and each row's index into them, or `UNKNOWN`.

    Among pages with the same URL, the first label is assigned to the first page.
    """
    categories = sorted({category for category in corpus.provided_categories if category})
    category_indices, labels = {name: index for index, name in enumerate(categories)}, np.full(len(corpus), UNKNOWN)
    for page, category in zip(corpus.canonical_indices.tolist(), corpus.provided_categories, strict=True):
        if category and labels[page] == UNKNOWN:
            labels[page] = category_indices[category]
    return categories, labels


def train_model(
    corpus: Corpus,
    provided_categories: Sequence[str],
    provided_labels: Labels,
    taxonomy: Sequence[str],
    embed_texts: EmbedTexts,
    start_progress: StartProgress,
) -> TrainingResult:
    """Label every row of `corpus`, and fit a classifier for other records. A provided label is never changed.

    `provided_labels` holds indices into `provided_categories`. A category of `taxonomy` that has no labelled page is
    trained on pseudo-labels, which are derived from its name.
    """
    categories = [*provided_categories, *find_unlabelled_categories(taxonomy, provided_categories)]
    extractor, is_provided = SignalExtractor(corpus), provided_labels != UNKNOWN
    name_vectors = embed_texts([build_name_prompt(category) for category in categories])
    name_scorer = NameScorer.from_categories(categories, name_vectors, corpus.vocabularies["text"])

    def score_names(rows: slice | IntArray) -> Scores:
        return name_scorer.compute_scores(corpus.documents["text"][rows], corpus.vectors[rows])

    score_names_smoothed: Callable[[slice], Scores] = score_names
    training_labels, mixture_weight = provided_labels, 0.0
    if new_categories := range(len(provided_categories), len(categories)):
        score_names_smoothed = extractor.similarity.smooth_scores(score_names)
        max_categories = MAX_SCORE_COUNT // len(corpus) - len(provided_categories)
        training_labels = add_pseudo_labels(provided_labels, new_categories, score_names_smoothed, max_categories)
        pseudo_fraction = float(1 - np.sum(is_provided) / (np.sum(training_labels != UNKNOWN) + 1))
        mixture_weight = _MAX_NAME_MIXTURE_WEIGHT * pseudo_fraction
    trained_categories = np.unique(training_labels[training_labels != UNKNOWN])
    labels = np.where(training_labels == UNKNOWN, UNKNOWN, np.searchsorted(trained_categories, training_labels))
    stacking = stack_signals(
        extractor,
        labels,
        compute_in_chunks(lambda rows: score_names(rows)[:, trained_categories], len(corpus)),
        start_progress,
    )

    scorer = _build_inductive_scorer(extractor, labels, stacking.inductive_model)
    classifier = Classifier(
        trained_categories=trained_categories,
        trained_priors=compute_priors(labels, len(trained_categories)),
        scorer=scorer,
        vocabularies={
            field: value for field, value in corpus.vocabularies.items() if field in (*scorer.weights, "text")
        },
        centroid=extractor.vectors.centroid,
        name_scorer=name_scorer,
        name_logit_weight=stacking.inductive_model.weights["names"],
        name_mixture_weight=mixture_weight,
    )

    predicted, confidences = select_labels_in_chunks(
        lambda rows: classifier.mix_name_scores(stacking.probabilities[rows], score_names_smoothed(rows)), len(corpus)
    )
    test_rows = stacking.held_out_rows[is_provided[stacking.held_out_rows]]
    accuracy = float(np.mean(predicted[test_rows] == provided_labels[test_rows])) if len(test_rows) else None
    predicted, confidences = np.where(is_provided, provided_labels, predicted), np.where(is_provided, 1, confidences)
    page_labels, page_confidences = predicted[corpus.canonical_indices], confidences[corpus.canonical_indices]
    keys = [
        hash_page_identifier(identifier) if row < corpus.page_count else hash_json(identifier)
        for row, identifier in enumerate(corpus.identifiers)
    ]
    model = CategoryModel(
        categories,
        classifier,
        labels_by_fingerprint=LabelTable.from_predictions(corpus.fingerprints, page_labels, page_confidences),
        labels_by_identifier=LabelTable.from_predictions(np.array(keys), predicted, confidences),
    )
    return TrainingResult(model, page_labels, accuracy, stacking.signal_importances)


def _build_inductive_scorer(extractor: SignalExtractor, labels: Labels, model: StackingModel) -> LinearScorer:
    """Merge the inductive views into one scorer: a weighted sum of linear classifiers is a linear classifier."""
    scorer = LinearScorer({}, model.bias)
    for view in extractor.inductive_views:
        scorer = scorer.add_scaled(extractor.get_scorer(view, labels, len(model.bias)), model.weights[view])
    return scorer
