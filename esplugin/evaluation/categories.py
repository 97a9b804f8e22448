"""Cross-validation, on the provided labels, of the links and methods of Shen et al. and of the default model."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct
from sklearn.metrics import f1_score

from indexer.domain.errors import InputError
from indexer.domain.progress import ProgressReporter, ignore_progress
from indexer.encoders import Encoder
from indexer.indexing.logs import LogSource
from indexer.learners.categories.trainer import SiteTrainer
from indexer.models.categories.clicks import Clicks
from indexer.models.categories.matrices import UNKNOWN, Labels, shuffle_indices
from indexer.models.categories.paper_methods import (
    LinkStatistics,
    Method,
    Predictor,
    compute_link_statistics,
    iter_methods,
)
from indexer.models.categories.stacking import mask_labels, split_folds
from indexer.models.categories.training import encode_provided_labels, train_model
from indexer.numeric.matrices import IntArray
from indexer.storage.generations import Generations
from indexer.storage.store import Store

DEFAULT_METHOD = Method("all", "everything", "default")
MAX_FOLDS = 20
MAX_LABELS = 20_000
"""On a site with more labels, every method uses the same sample of this size."""


class MethodResult(Struct, frozen=True):
    """One method's cross-validated scores, from 0 to 100. The field names are its JSON keys."""

    links: str
    document: str
    classifier: str
    micro_f1: float
    macro_f1: float
    coverage: float
    """The percentage of pages for which the method had any input. The others get the largest category."""
    covered_micro_f1: float | None
    covered_macro_f1: float | None


class CategoryComparison(Struct, frozen=True):
    """The result of `evaluate categories`. The field names are its JSON keys."""

    pages: int
    """The number of labelled pages that were tested."""
    categories: int
    folds: int
    chance: float
    """The expected label consistency of random links."""
    links: list[LinkStatistics]
    results: list[MethodResult]

    def __str__(self) -> str:
        return f"{self.pages:,} labelled pages in {self.categories:,} categories, hidden in {self.folds} folds"


def evaluate_categories(
    store: Store, encoder: Encoder, logs: LogSource, fold_count: int, progress: ProgressReporter
) -> CategoryComparison:
    """Cross-validate every applicable method on the live pages, with the default model last. Nothing is written."""
    if not 2 <= fold_count <= MAX_FOLDS:
        raise InputError(f"folds must be from 2 to {MAX_FOLDS}, got {fold_count}.")
    trainer = SiteTrainer(store, Generations(store, "pages").require_live(), encoder, progress)
    trainer.validate_categories(())
    corpus = trainer.build_corpus(Clicks.from_frames(logs.iter_frames()))
    categories, all_labels = encode_provided_labels(corpus)
    labels = mask_labels(all_labels, shuffle_indices(np.flatnonzero(all_labels != UNKNOWN))[MAX_LABELS:])
    if not (folds := split_folds(labels, fold_count)):
        raise InputError(
            "Cross-validation needs a category with at least 2 labelled pages, got none. Label more pages."
        )
    labelled_rows, silent_trainer = np.flatnonzero(labels != UNKNOWN), replace(trainer, progress=ignore_progress)

    def predict_default(training_labels: Labels) -> tuple[Labels, Any]:
        result = train_model(
            corpus, categories, training_labels, (), silent_trainer.embed_texts, partial(ignore_progress, "")
        )
        return result.labels[labelled_rows], np.ones(len(labelled_rows), np.bool_)

    on_progress, results = progress("Comparing methods", None), []
    methods = iter_methods(corpus, labelled_rows, len(categories), silent_trainer.iter_batches)
    for method, predict in chain(methods, [(DEFAULT_METHOD, predict_default)]):
        results.append(_cross_validate(method, predict, labels, labelled_rows, folds))
        on_progress(1)
    random_consistency = float(np.square(np.bincount(labels[labelled_rows]) / len(labelled_rows)).sum())
    statistics = compute_link_statistics(corpus, all_labels)
    return CategoryComparison(
        sum(map(len, folds)), len(categories), len(folds), random_consistency, statistics, results
    )


def _cross_validate(
    method: Method, predict: Predictor, labels: Labels, labelled_rows: IntArray, folds: list[IntArray]
) -> MethodResult:
    fold_outputs = [
        [column[np.searchsorted(labelled_rows, fold)] for column in predict(mask_labels(labels, fold))]
        for fold in folds
    ]
    predicted, is_covered = (np.concatenate(column) for column in zip(*fold_outputs, strict=True))
    expected = labels[np.concatenate(folds)]
    covered_f1 = _compute_f1(expected[is_covered], predicted[is_covered]) if is_covered.any() else (None, None)
    scores = *_compute_f1(expected, predicted), 100 * float(is_covered.mean()), *covered_f1
    return MethodResult(method.links, method.document, method.classifier, *scores)


def _compute_f1(expected: Labels, predicted: Labels) -> tuple[float, float]:
    """Return the micro and macro F1, from 0 to 100."""
    compute_score = partial(f1_score, expected, predicted, labels=np.unique(expected), zero_division=0)
    return 100 * float(compute_score(average="micro")), 100 * float(compute_score(average="macro"))
