"""The meta-learner of stacked generalization (Wolpert, 1992): a conditional logit over the signals."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from indexer.models.categories.matrices import Labels, Scores, encode_one_hot

_PRIOR_MEANS = {"all words": 1.0, "own words": 1.0, "vector": 1.0, "likeness": 3.0, "names": 0.2, "links: spread": 0.3}
"""The prior mean of each signal's weight, 0 if absent. A few labels can't move a weight far from it."""
_PRIOR_STD = 0.3
"""The prior standard deviation of the weight of a unit-scale signal, and of a category's bias."""
_DIAGONAL_PRIOR_STD, _OFF_DIAGONAL_PRIOR_STD = 0.15, 0.05
"""The same for the cross terms: the effect of a category's score on its own logit, and on another category's."""
_MAX_CROSS_TERM_CATEGORIES = 50
"""The number of cross terms is quadratic in the category count."""
_MAX_ITERATIONS = 80


@dataclass(frozen=True)
class StackingModel:
    """Combines signals into category probabilities."""

    weights: dict[str, float]
    cross_weights: dict[str, Scores]
    """A category-by-category matrix per signal: a course's page links to its teacher's, and not to other courses."""
    bias: Scores

    @classmethod
    def fit(cls, signals: Mapping[str, Scores], labels: Labels, *, with_cross_terms: bool = False) -> Self:
        """Return the maximum a posteriori model, which is the prior if there are no rows.

        `signals` must be out-of-fold: computed without `labels`.
        """
        # With pages on the last axis, each operation below is one BLAS call or one pass over contiguous rows.
        features = np.array([_centre_rows(scores).T for scores in signals.values()], order="C")
        signal_count, category_count, page_count = features.shape
        prior_means = np.array([_PRIOR_MEANS.get(name, 0.0) for name in signals])
        if not page_count:
            return cls(dict(zip(signals, prior_means.tolist(), strict=True)), {}, np.zeros(category_count, np.float32))
        scales = np.sqrt(np.einsum("skp,skp->s", features, features) / (page_count * category_count)) + np.float32(1e-2)
        features /= scales[:, None, None]
        with_cross_terms = with_cross_terms and category_count <= _MAX_CROSS_TERM_CATEGORIES
        diagonal = np.eye(category_count if with_cross_terms else 0)
        cross_std = np.where(diagonal, _DIAGONAL_PRIOR_STD, _OFF_DIAGONAL_PRIOR_STD).astype(np.float32)
        flat_features, targets = features.reshape(-1, page_count), encode_one_hot(labels, category_count).T.copy()

        def split_parameters(z_scores: Scores) -> tuple[Scores, Scores, Scores]:
            """Convert the optimizer's variables, in standard deviations from the prior mean, to parameters."""
            weights, bias, cross = np.split(z_scores.astype(np.float32), [signal_count, signal_count + category_count])
            weights = (prior_means * scales).astype(np.float32) + _PRIOR_STD * weights
            return weights, _PRIOR_STD * bias, cross_std * cross.reshape(signal_count, *cross_std.shape)

        def compute_loss_and_gradient(z_scores: Scores) -> tuple[float, Scores]:
            weights, bias, cross = split_parameters(z_scores)
            logits = np.tensordot(weights, features, 1) + bias[:, None]
            cross_logits = cross.reshape(-1, category_count).T @ flat_features if with_cross_terms else 0
            log_probabilities = log_softmax(logits + cross_logits, axis=0)
            residuals = np.exp(log_probabilities) - targets
            gradients = [
                _PRIOR_STD * (features.reshape(signal_count, -1) @ residuals.ravel()),
                _PRIOR_STD * residuals.sum(axis=1),
            ]
            if with_cross_terms:
                gradients.append((cross_std * (flat_features @ residuals.T).reshape(cross.shape)).ravel())
            loss = z_scores @ z_scores / 2 - (log_probabilities * targets).sum(dtype=np.float64)
            return loss, z_scores + np.concatenate(gradients)

        initial = np.zeros(signal_count + category_count + signal_count * cross_std.size)
        options = {"maxiter": _MAX_ITERATIONS}
        solution = minimize(compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B", options=options)
        weights, bias, cross = split_parameters(solution.x)
        cross_weights = dict(zip(signals, cross / scales[:, None, None], strict=True)) if with_cross_terms else {}
        return cls(dict(zip(signals, (weights / scales).tolist(), strict=True)), cross_weights, bias)

    def predict_probabilities(self, signals: Iterable[tuple[str, Scores]]) -> Scores:
        """Return the category probabilities, consuming the (name, scores) pairs one at a time."""
        return np.asarray(softmax(sum((self.compute_logits(*signal) for signal in signals), self.bias), axis=1))

    def compute_logits(self, name: str, scores: Scores) -> Scores:
        """Return one signal's term of the logits. Terms and `bias` add up, so only one signal need be in memory."""
        if name in self.cross_weights:
            identity = np.eye(len(self.bias), dtype=np.float32)
            return _centre_rows(scores) @ (self.cross_weights[name] + self.weights[name] * identity)
        return self.weights[name] * scores


def _centre_rows(scores: Scores) -> Scores:
    """Subtract each row's mean, to which the softmax is invariant."""
    return np.asarray(scores - scores.mean(axis=1, keepdims=True), np.float32)
