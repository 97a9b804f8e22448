"""Two-stage stacking of the signals, with weights fitted on out-of-fold predictions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from scipy.special import softmax

from indexer.models.categories.matrices import UNKNOWN, Labels, Scores, shuffle_indices
from indexer.models.categories.signals import Signal, SignalExtractor
from indexer.models.categories.stacking_model import StackingModel
from indexer.numeric.matrices import IntArray

StartProgress = Callable[[int], Callable[[int], None]]
"""Takes the total number of passes, and returns a callback that takes the number just completed."""

FOLD_COUNT = 5
_MAX_HELD_OUT_PAGES, _MAX_HELD_OUT_SCORES = 20_000, 2_000_000
"""Enough pages, and pages times categories, to fit the stacking model. A large site needs only part of one fold."""


@dataclass(frozen=True)
class StackingResult:
    """The stacked predictions for a corpus, and the weights that apply outside it."""

    probabilities: Scores
    """For a held-out page, these are its out-of-fold probabilities."""
    held_out_rows: IntArray
    inductive_model: StackingModel
    """Fitted on the name scores and `SignalExtractor.inductive_views` alone."""
    signal_importances: dict[str, float]
    """The mean effect of each signal on the logits of the held-out pages."""


def split_folds(labels: Labels, fold_count: int) -> list[IntArray]:
    """Split the labelled rows into at most `fold_count` non-empty stratified folds.

    A category's only page is in no fold, since it can't be both held out and trained on.
    """
    pages = shuffle_indices(np.flatnonzero(labels != UNKNOWN))
    order = np.argsort(labels[pages], kind="stable")
    rank_in_category = np.empty(len(pages), np.int64)
    rank_in_category[order] = np.arange(len(pages)) - np.searchsorted(labels[pages][order], labels[pages][order])
    is_eligible = np.bincount(labels[pages])[labels[pages]] > 1
    return [fold for i in range(fold_count) if len(fold := pages[is_eligible & (rank_in_category % fold_count == i)])]


def mask_labels(labels: Labels, pages: IntArray) -> Labels:
    """Return a copy of `labels` in which `pages` are `UNKNOWN`."""
    masked = labels.copy()
    masked[pages] = UNKNOWN
    return masked


def stack_signals(
    extractor: SignalExtractor, labels: Labels, name_scores: Scores, start_progress: StartProgress
) -> StackingResult:
    """Fit both stages by cross-validation on the known `labels`, and predict every row of the corpus."""
    folds = list(_limit_folds(split_folds(labels, FOLD_COUNT), name_scores.shape[1])) or [np.empty(0, np.int64)]
    held_out, on_progress = np.concatenate(folds), start_progress(2 * len(folds) + 1)

    def compute_out_of_fold(iter_signals: Callable[[Labels, IntArray], Iterable[Signal]]) -> dict[str, Scores]:
        results = []
        for fold in folds:
            results.append(dict(iter_signals(mask_labels(labels, fold), fold)))
            on_progress(1)
        return {name: np.concatenate([result[name] for result in results]) for name in results[0]}

    def iter_all_signals(training_labels: Labels) -> Iterator[Signal]:
        logits = first_stage.bias
        for name, scores in extractor.iter_label_signals(training_labels, name_scores):
            logits = logits + first_stage.compute_logits(name, scores)
            yield name, scores
        yield from extractor.iter_belief_signals(training_labels, softmax(logits, axis=1))

    first_stage = StackingModel.fit(
        compute_out_of_fold(lambda masked, fold: extractor.iter_label_signals(masked, name_scores, fold)),
        labels[held_out],
    )
    signals = compute_out_of_fold(
        lambda masked, fold: ((name, scores[fold]) for name, scores in iter_all_signals(masked))
    )
    second_stage = StackingModel.fit(signals, labels[held_out], with_cross_terms=True)
    probabilities = second_stage.predict_probabilities(iter_all_signals(labels))
    # `second_stage` was fitted on the held-out labels, so each half is rescored by a model fitted on the other half.
    for test, train in permutations([slice(0, None, 2), slice(1, None, 2)]):
        training_signals = {name: scores[train] for name, scores in signals.items()}
        model = StackingModel.fit(training_signals, labels[held_out[train]], with_cross_terms=True)
        test_signals = ((name, scores[test]) for name, scores in signals.items())
        probabilities[held_out[test]] = model.predict_probabilities(test_signals)
    on_progress(1)
    inductive_signals = {name: signals[name] for name in ("names", *extractor.inductive_views)}
    importances = {
        name: _compute_importance(second_stage.compute_logits(name, scores)) for name, scores in signals.items()
    }
    return StackingResult(probabilities, held_out, StackingModel.fit(inductive_signals, labels[held_out]), importances)


def _limit_folds(folds: list[IntArray], category_count: int) -> Iterator[IntArray]:
    remaining_pages = min(_MAX_HELD_OUT_PAGES, _MAX_HELD_OUT_SCORES // category_count)
    for fold in folds:
        if remaining_pages > 0:
            yield fold[:remaining_pages]
        remaining_pages -= len(fold)


def _compute_importance(logits: Scores) -> float:
    """Return the mean deviation of `logits`, less per-page and per-category offsets, which don't discriminate."""
    return float((logits - logits.mean(axis=0)).std(axis=1).mean()) if len(logits) else 0.0
