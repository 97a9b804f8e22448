"""The ablation table of Cucerzan & Brill: accuracy on labelled queries, with each component of the speller disabled."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from indexer.domain.progress import ProgressReporter
from indexer.indexing.logs import LogSource
from indexer.learners.spelling import load_current_meta
from indexer.learners.spelling.learning import load_evidence, read_ad_evidence, read_custom_words
from indexer.models.spelling.components import DECODING_COMPONENTS, Component
from indexer.models.spelling.evidence import AdEvidence, LogEvidence, collect_log_evidence
from indexer.models.spelling.speller import Speller
from indexer.models.spelling.tokens import tokenize_folded
from indexer.models.spelling.training import fit_model
from indexer.readers.labels.corrections import Correction, read_corrections
from indexer.storage.store import Store

ABLATIONS: dict[str, Component] = {
    "no lexicon": "lexicon",
    "no query log": "log",
    "no ads": "ads",
    "all edits equal": "weighted-edits",
    "unigrams only": "bigrams",
    "no splitting or joining": "spaces",
    "no rewrites": "rewrites",
    "one iteration": "iteration",
    "no fringes": "fringes",
    "no stop-word pass": "stop-words",
}
"""The component that each variant disables."""


class AccuracyResult(msgspec.Struct, frozen=True):
    """One variant's accuracy in percent on all, valid and misspelled queries. It is None for an empty group."""

    variant: str
    all: float | None
    valid: float | None
    misspelled: float | None
    valid_queries: int
    misspelled_queries: int


def evaluate_spelling(
    store: Store,
    logs: LogSource,
    labelled: Path,
    words: os.PathLike[str] | str | Iterable[str],
    progress: ProgressReporter,
) -> list[AccuracyResult]:
    """Return the results of `run_ablations` on the `labelled` file, storing nothing.

    If `logs` has no sources, the current model's stored counts and custom words are used, or else the events index.
    """
    corrections = read_corrections(labelled, logs.dialect.encoding)
    custom_words, meta = read_custom_words(words, logs), None if logs.sources else load_current_meta(store)
    log = load_evidence(store, meta) if meta else collect_log_evidence(logs.iter_frames())
    ads = read_ad_evidence(store, custom_words + (meta["words"] if meta else []), progress)
    on_progress, results = progress("Measuring", len(ABLATIONS) + 2), []
    for result in run_ablations(log, ads, corrections):
        results.append(result)
        on_progress(1)
    return results


def run_ablations(log: LogEvidence, ads: AdEvidence, corrections: Sequence[Correction]) -> Iterator[AccuracyResult]:
    """Yield the result of the full speller, of each of `ABLATIONS`, and of leaving every query unchanged."""

    def evaluate_speller(variant: str, speller: Speller) -> AccuracyResult:
        return compute_accuracy(variant, (result.suggestion for result in speller.spell_all(queries)), corrections)

    queries = [correction.query for correction in corrections]
    full_model = fit_model(log, ads).model
    yield evaluate_speller("full", Speller(full_model))
    for variant, component in ABLATIONS.items():
        disabled = frozenset({component})
        model = full_model if component in DECODING_COMPONENTS else fit_model(log, ads, disabled).model
        yield evaluate_speller(variant, Speller(model, disabled))
    yield compute_accuracy("doing nothing", queries, corrections)


def compute_accuracy(variant: str, suggestions: Iterable[str], corrections: Sequence[Correction]) -> AccuracyResult:
    """Compare each of `suggestions` with its element of `corrections`, ignoring case, accents and punctuation."""
    valid: list[bool] = []
    misspelled: list[bool] = []
    for suggestion, correction in zip(suggestions, corrections, strict=True):
        accepted = [tokenize_folded(text) for text in correction.accepted_forms]
        outcomes = valid if tokenize_folded(correction.query) in accepted else misspelled
        outcomes.append(tokenize_folded(suggestion) in accepted)
    percents = (100 * sum(group) / len(group) if group else None for group in (valid + misspelled, valid, misspelled))
    return AccuracyResult(variant, next(percents), next(percents), next(percents), len(valid), len(misspelled))
