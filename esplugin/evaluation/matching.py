"""Evaluates each ranker against relevance judgments, with the metrics of Fan & Chang (2011)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import get_args

import msgspec

from esplugin.evaluation.ranking_metrics import compute_metrics
from esplugin.serving.options import MAX_SIZE, MatchOptions, Ranker
from esplugin.serving.params import ParamsBuilder
from indexer.client.search import get_hits
from indexer.domain.errors import InputError
from indexer.domain.progress import ProgressCallback, ProgressReporter
from indexer.domain.records import Page, Query
from indexer.models.profiles.analysis import Tone, get_page_text
from indexer.readers import read_qrels
from indexer.storage.ad_search import DFS_SEARCH_TYPE, search_ads
from indexer.storage.scripts import load_template_source
from indexer.storage.store import Store
from indexer.text.tokenization import tokenize_words

BASELINE_NAME = "stock BM25"
_MAX_BASELINE_WORDS = 700
"""Keeps the baseline under the engines' limit of 1,024 clauses."""

Judgments = Mapping[str, Mapping[str, int]]
Rankings = Mapping[str, Sequence[str]]


class ToneAccuracy(msgspec.Struct, frozen=True):
    """The top-1 accuracy over the pages of one tone."""

    pages: int
    accuracy: float
    """The fraction whose first ad is relevant. A page with no relevant ad is correct if it gets no ad."""


class RankerMetrics(msgspec.Struct, frozen=True):
    """The mean metrics of one ranker."""

    ranker: str
    judged: int
    """The number of pages or queries that each metric is averaged over. One with no ads scores 0."""
    measures: dict[str, float]
    precision: list[float]
    """Interpolated, at each of `RECALL_LEVELS`."""
    by_tone: dict[Tone, ToneAccuracy] = {}
    """For positive, negative and intention pages, as their profiles classify them. Empty for queries."""


def evaluate_matching(
    store: Store,
    params_builder: ParamsBuilder,
    records: Iterable[Page | Query],
    judgments_file: Path,
    rankers: Sequence[Ranker],
    relevant_from: int,
    topic_only: bool,
    progress: ProgressReporter,
) -> list[RankerMetrics]:
    """Return the metrics of each of `rankers`, then of the BM25 baseline, over the judged `records`.

    Raise `InputError` if `relevant_from` is below 1, or if `judgments_file` judges none of `records`.
    """
    if relevant_from < 1:
        raise InputError(f"relevant_from must be at least 1, got {relevant_from}.")
    judgments: dict[str, dict[str, int]] = {}
    for qrel in read_qrels(judgments_file):
        judgments.setdefault(qrel.query_id, {})[qrel.ad_id] = qrel.grade
    judged = [record for record in records if record.id in judgments]
    if not judged:
        raise InputError(f"{judgments_file} judges none of these pages or queries. Its first column holds their ids.")
    judgments = {record.id: judgments[record.id] for record in judged}

    on_progress = progress("Matching", len(rankers) * len(judged))
    ranker_options = [MatchOptions(MAX_SIZE, ranker, floor=0, topic_only=topic_only) for ranker in rankers]
    rankings: dict[str, Rankings] = {
        options.ranker: dict(_iter_rankings(store, params_builder, judged, options, on_progress))
        for options in ranker_options
    }
    rankings[BASELINE_NAME] = {record.id: _rank_with_baseline(store, record) for record in judged}
    pages = [record for record in judged if isinstance(record, Page)]
    tones = {profile.id: profile.tone for profile in params_builder.online_profiler.iter_profiles(pages)}
    return [compute_ranker_metrics(name, ranked, judgments, relevant_from, tones) for name, ranked in rankings.items()]


def compute_ranker_metrics(
    ranker: str, rankings: Rankings, judgments: Judgments, relevant_from: int, tones: Mapping[str, Tone] = {}
) -> RankerMetrics:
    """Return the mean of each metric over `judgments`, counting an ad as relevant from the grade `relevant_from`."""
    metrics = [compute_metrics(rankings.get(key, ()), grades, relevant_from) for key, grades in judgments.items()]

    def is_correct(key: str) -> bool:
        relevant = {ad for ad, grade in judgments[key].items() if grade >= relevant_from}
        return rankings[key][0] in relevant if rankings[key] else not relevant

    outcomes_by_tone = {tone: [is_correct(key) for key in tones if tones[key] == tone] for tone in get_args(Tone)}
    by_tone = {
        tone: ToneAccuracy(len(outcomes), sum(outcomes) / len(outcomes))
        for tone, outcomes in outcomes_by_tone.items()
        if outcomes
    }
    measures = {name: fmean(row.measures[name] for row in metrics) for name in metrics[0].measures}
    precision = [fmean(column) for column in zip(*(row.interpolated_precision for row in metrics), strict=True)]
    return RankerMetrics(ranker, len(judgments), measures, precision, by_tone)


def _iter_rankings(
    store: Store,
    params_builder: ParamsBuilder,
    records: Sequence[Page | Query],
    options: MatchOptions,
    on_progress: ProgressCallback,
) -> Iterator[tuple[str, list[str]]]:
    """Yield each record's id and its ad ids, ranked by relevance alone, without bids or caps."""
    for batch in params_builder.iter_request_batches(records, options):
        params = [request.params.replace(size=options.size, ignore_bids=True) for request in batch]
        for request, hits in zip(batch, search_ads(store, options.template_name, params), strict=True):
            yield request.id or "", [hit["_id"] for hit in hits]
        on_progress(len(batch))


def _rank_with_baseline(store: Store, record: Page | Query) -> list[str]:
    text = get_page_text(record) if isinstance(record, Page) else record.text
    params = {"text": " ".join(tokenize_words(text)[:_MAX_BASELINE_WORDS]), "size": MAX_SIZE}
    params |= {"query": text} if isinstance(record, Query) else {}  # Keywords and negatives also apply.
    body = {"source": load_template_source(store.prefix, "stock-bm25"), "params": params}
    response = store.engine.request("POST", f"/{store.get_name('ads')}/_search/template?{DFS_SEARCH_TYPE}", body)
    return [hit["_id"] for hit in get_hits(response)]
