"""Fits the neural stance classifier with AdamW (Loshchilov & Hutter, 2019) and dropout."""

from collections.abc import Sequence

import numpy as np

from indexer.models.profiles.classifiers import NeuralClassifier

HIDDEN_SIZE = 320
EPOCH_COUNT, BATCH_SIZE = 5, 64
LEARNING_RATE, WEIGHT_DECAY = 7e-4, 0.3
INPUT_DROPOUT, HIDDEN_DROPOUT = 0.3, 0.3


def fit_network(states: Sequence[np.ndarray], labels: np.ndarray, weights: np.ndarray) -> NeuralClassifier:
    """Return the classifier fitted to `states`, which has a matrix per example with a row per token.

    The standardization of the inputs is folded into the returned weights.
    """
    rng, class_count = np.random.default_rng(0), labels.max() + 1
    sample = np.vstack(states[::7])
    mean, scale = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    initial_values = [
        rng.normal(0, 0.01, (len(mean), HIDDEN_SIZE)),
        np.zeros(HIDDEN_SIZE),
        rng.normal(0, 0.05, (HIDDEN_SIZE, class_count)),
    ]
    parameters = [np.float32(value) for value in [*initial_values, np.zeros(class_count)]]
    first_moments, second_moments = [0 * array for array in parameters], [0 * array for array in parameters]

    order = np.concatenate([rng.permutation(len(labels)) for _ in range(EPOCH_COUNT)])
    batches = np.array_split(order, len(order) // BATCH_SIZE)
    for step, batch in enumerate(batches, 1):
        tokens = [(states[index] - mean) / scale for index in batch]
        gradients = _compute_gradients(parameters, tokens, labels[batch], weights[batch], rng)
        learning_rate = LEARNING_RATE * (1 - step / (len(batches) + 1))
        for parameter, gradient, first_moment, second_moment in zip(
            parameters, gradients, first_moments, second_moments, strict=True
        ):
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.01 * (gradient**2 - second_moment)
            direction = first_moment / (1 - 0.9**step) / (np.sqrt(second_moment / (1 - 0.99**step)) + 1e-8)
            parameter -= learning_rate * (direction + WEIGHT_DECAY * parameter)

    hidden, hidden_bias, output, bias = parameters
    unscaled = np.float16(hidden / scale[:, None])
    return NeuralClassifier(unscaled, hidden_bias - mean @ np.float32(unscaled), output, bias)


def _compute_gradients(
    parameters: list[np.ndarray],
    examples: list[np.ndarray],
    labels: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Return the gradient of the weighted cross-entropy for each of `parameters`."""
    hidden, hidden_bias, output, bias = parameters
    lengths, tokens = np.array([len(array) for array in examples]), np.vstack(examples)
    tokens *= _sample_dropout_mask(tokens.shape, INPUT_DROPOUT, rng)
    activations = tokens @ hidden + hidden_bias
    pooled = np.maximum(0, np.maximum.reduceat(activations, lengths.cumsum() - lengths))
    dropout_mask = _sample_dropout_mask(pooled.shape, HIDDEN_DROPOUT, rng)
    logits = (pooled * dropout_mask) @ output + bias
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    errors = exponentials / exponentials.sum(axis=1, keepdims=True) - np.eye(len(bias))[labels]
    errors = np.float32(errors * weights[:, None] / len(labels))
    # Max pooling passes the gradient only to the token with the maximum activation.
    activation_errors = (activations == pooled.repeat(lengths, axis=0)) * (errors @ output.T * dropout_mask).repeat(
        lengths, axis=0
    )
    return [
        tokens.T @ activation_errors,
        activation_errors.sum(axis=0),
        (pooled * dropout_mask).T @ errors,
        errors.sum(axis=0),
    ]


def _sample_dropout_mask(shape: tuple[int, ...], dropout_rate: float, rng: np.random.Generator) -> np.ndarray:
    return (rng.integers(0, 256, shape, np.uint8) >= 256 * dropout_rate) / np.float32(1 - dropout_rate)
