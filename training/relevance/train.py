"""Fits the relevance models, and prints their cross-validated quality.

usage: python -m training.relevance.train WANDS_DIRECTORY

The directory has WANDS (Chen et al., 2022; MIT licence) as `ads.jsonl.gz`, `queries.jsonl.gz` and `qrels.txt`.
"""

import gzip
import json
import random
import sys
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

import mappings
from indexer.domain.records import Ad, Query
from indexer.encoders.static import StaticEncoder
from indexer.models.relevance.features import Features
from indexer.models.relevance.model import WEIGHTS_PATH
from training.relevance.examples import Example, Mode, SimulatedIndex
from training.relevance.judgments import PARTIAL_LABEL, JudgedQuery, JudgedSet
from training.relevance.synthetic import generate_sets

PLAIN_WEIGHTS_PATH = Path(mappings.__file__).parent / "templates/defaults/plain-weights.json"
FOLD_COUNT = 4
_L2_PENALTIES = {False: 3e-4, True: 5e-6}
_SYNTHETIC_FRACTION = 0.15
"""The model-written examples' part of the total weight for phrases. WANDS has no verbose queries."""
_CONTRADICTION_WEIGHT = -12.0
"""Not learned: a contradicted ad is under any useful floor."""
_SAMPLE_FRACTION = 0.2
"""WANDS is also searched as a smaller inventory, in which fewer queries have an exact match."""

_WEIGHT_BOUNDS = {
    "intercept": (None, None),
    "other_variant": (None, 0),
    "missing_terms": (None, 0),
    "missing_title_terms": (None, 0),
    # WANDS has few accessories and no keywords, and its annotators often accept another product as a partial match.
    "accessory": (None, -1.5),
    "other_product": (None, -1.1),
    "keyword_match": (2, None),
}
"""Every other weight is at least 0, so that no additional match lowers a relevance."""
_PHRASE_BOUNDS = {"pair_coverage": (0.15, None), "title_precision": (0.55, None)}
"""Half of a WANDS title is a collection's name and dimensions, which makes it underrate these two."""
_PHRASE_FEATURES = tuple(name for name in Features._fields if name not in ("contradiction", "text_coverage"))
_VERBOSE_FEATURES = ("bm25", "title_precision", "cosine", "keyword_match", "intercept")
PLAIN_FEATURES = (
    "title_coverage",
    "text_coverage",
    "pair_coverage",
    "title_precision",
    "ad_head_in_query",
    "missing_terms",
    "missing_title_terms",
    "keyword_match",
    "single_term",
    "intercept",
)
"""Those that the engine can compute from a query's text alone, in the order of `mappings/scripts/plain.painless`."""
MODELS: dict[str, tuple[Mode, bool, Sequence[str]]] = {
    "phrase": ("vector", False, _PHRASE_FEATURES),
    "verbose": ("vector", True, _VERBOSE_FEATURES),
    "phrase_without_vector": ("no_vector", False, [name for name in _PHRASE_FEATURES if name != "cosine"]),
    "verbose_without_vector": ("no_vector", True, [name for name in _VERBOSE_FEATURES if name != "cosine"]),
    "plain_phrase": ("plain", False, PLAIN_FEATURES),
    "plain_verbose": (
        "plain",
        True,
        [name for name in PLAIN_FEATURES if name not in ("missing_terms", "missing_title_terms", "single_term")],
    ),
}
"""The mode of each model, whether it is for verbose queries, and its features."""


def read_wands(directory: Path) -> JudgedSet:
    """Read the products, queries and grades of WANDS."""
    labels: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for line in (directory / "qrels.txt").read_text().splitlines():
        query_id, _, ad_id, grade = line.split()
        labels[query_id][ad_id] = (0.0, PARTIAL_LABEL, 1.0)[int(grade)]
    ads, queries = (gzip.decompress((directory / f"{name}.jsonl.gz").read_bytes()) for name in ("ads", "queries"))
    return JudgedSet(
        msgspec.json.Decoder(Ad).decode_lines(ads),
        [
            JudgedQuery(query.id, query.text, "", labels[query.id])
            for query in msgspec.json.Decoder(Query).decode_lines(queries)
        ],
    )


def build_examples(
    indices: list[tuple[SimulatedIndex, JudgedSet]], mode: Mode, is_verbose: bool, window: int
) -> list[Example]:
    """Return an example for each query that has a form of the requested length."""
    return [
        example
        for index, judged_set in indices
        for query in judged_set.queries
        if (text := query.verbose_text if is_verbose else query.text)
        if (example := index.build_example(query, index.parse_query(text, mode), window)).ad_indices
    ]


def fit_weights(
    wands: list[Example], synthetic: list[Example], names: Sequence[str], is_verbose: bool
) -> NDArray[np.float64]:
    """Fit a logistic regression on the features `names`, and return a weight for every feature."""
    # A query with hundreds of exact matches would otherwise dominate.
    wands_weights = np.array([(10 + (e.labels == 1).sum()) ** -0.5 for e in wands]).repeat(
        [len(e.labels) for e in wands] or 0
    )
    synthetic_count, fraction = sum(len(example.labels) for example in synthetic), _SYNTHETIC_FRACTION if wands else 1
    row_weights = np.r_[
        wands_weights * (1 - fraction) / (wands_weights.sum() or 1),
        np.full(synthetic_count, fraction / synthetic_count),
    ]
    columns = [Features._fields.index(name) for name in names]
    features = np.vstack([example.features[:, columns] for example in (*wands, *synthetic)])
    labels = np.concatenate([example.labels for example in (*wands, *synthetic)])
    penalties = np.array([0.0 if name == "intercept" else _L2_PENALTIES[is_verbose] for name in names])

    def compute_loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = features @ weights
        loss = row_weights @ (np.logaddexp(0, logits) - labels * logits) + penalties @ weights**2 / 2
        return loss, (row_weights * (expit(logits) - labels)) @ features + penalties * weights

    named_bounds = _WEIGHT_BOUNDS if is_verbose else _WEIGHT_BOUNDS | _PHRASE_BOUNDS
    bounds = [named_bounds.get(name, (0, None)) for name in names]
    weights = np.zeros(len(Features._fields))
    weights[columns] = minimize(compute_loss, np.zeros(len(names)), jac=True, bounds=bounds, tol=1e-9).x
    weights[Features._fields.index("contradiction")] = _CONTRADICTION_WEIGHT
    return weights


def get_fold(key: str) -> int:
    """Return the cross-validation fold of the query `key`."""
    return zlib.crc32(key.encode()) % FOLD_COUNT


def cross_validate(wands: list[Example], synthetic: list[Example], names: Sequence[str], is_verbose: bool) -> str:
    """Describe the precision and the calibration on WANDS queries that each fold's model was not trained on."""
    folds = [
        fit_weights([example for example in wands if get_fold(example.key) != fold], synthetic, names, is_verbose)
        for fold in range(FOLD_COUNT)
    ]
    predictions = [expit(example.features @ folds[get_fold(example.key)]) for example in wands]
    first_labels = [e.labels[p.argmax()] for e, p in zip(wands, predictions, strict=True) if e.labels.max() == 1]
    predicted, actual = np.concatenate(predictions), np.concatenate([example.labels for example in wands])
    bins = np.digitize(predicted, [0.07, 0.2, 0.5])
    calibration = ", ".join(
        f"{predicted[bins == n].mean():.2f}/{actual[bins == n].mean():.2f}" for n in np.unique(bins)
    )
    return f"exact first {np.mean(np.equal(first_labels, 1)):.1%}; predicted/actual fit {calibration}"


def main(wands_directory: Path) -> None:
    """Fit every model, and write the weights into the source tree."""
    encoder, wands_set = StaticEncoder(), read_wands(wands_directory)
    sample = random.Random(0).sample(wands_set.ads, int(_SAMPLE_FRACTION * len(wands_set.ads)))
    wands_indices = [(SimulatedIndex(ads, encoder), wands_set) for ads in (wands_set.ads, sample)]
    synthetic_indices = [(SimulatedIndex(judged_set.ads, encoder), judged_set) for judged_set in generate_sets()]
    models = {}
    for model_name, (mode, is_verbose, names) in MODELS.items():
        wands = build_examples(wands_indices, mode, is_verbose, window=200)
        synthetic = build_examples(synthetic_indices, mode, is_verbose, window=30)
        weights = fit_weights(wands, synthetic, names, is_verbose).round(3).tolist()
        models[model_name] = {name: weight for name, weight in zip(Features._fields, weights, strict=True) if weight}
        if wands:
            print(f"{model_name}: {cross_validate(wands, synthetic, names, is_verbose)}", flush=True)
    plain_models = {name.removeprefix("plain_"): models.pop(name) for name in MODELS if name.startswith("plain_")}
    plain_weights = {
        name: [weights.get(feature, 0.0) for feature in PLAIN_FEATURES] for name, weights in plain_models.items()
    }
    WEIGHTS_PATH.write_text(json.dumps(models, indent=2) + "\n")
    PLAIN_WEIGHTS_PATH.write_text(json.dumps(plain_weights, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
