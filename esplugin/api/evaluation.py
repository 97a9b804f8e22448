"""Offline evaluation on the user's own data, and reports on served traffic."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from esplugin.api.base import FilePath, PluginBase, Renames
from esplugin.serving.options import RANKERS, Ranker
from indexer.models.segments.options import INSTALLED_METHODS, Method, Options, TuningOptions

if TYPE_CHECKING:
    from esplugin.evaluation import categories, matching, segments, spelling
    from esplugin.reporting.overview import Overview
    from esplugin.reporting.report import ReportRow
    from indexer.indexing.sources import Source
    from indexer.readers import Dialect


class EvaluationMixin(PluginBase):
    """The methods of `Plugin` that compute metrics. None of them stores anything."""

    def evaluate_matching(
        self,
        judgments: FilePath,
        *,
        pages: Source | None = None,
        queries: Source | None = None,
        rankers: Sequence[Ranker] = RANKERS,
        relevant_from: int = 1,
        topic_only: bool = False,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
    ) -> list[matching.RankerMetrics]:
        """Return the metrics of each of `rankers` and of stock BM25 on the live ads, ignoring bids and the floor."""
        from esplugin.evaluation.matching import evaluate_matching

        records, store = self._read_records(self.store.engine, pages, queries, renames, dialect), self.store
        return evaluate_matching(
            store, self._params_builder, records, Path(judgments), rankers, relevant_from, topic_only, self._progress
        )

    def evaluate_spelling(
        self,
        *logs: Source,
        labelled: FilePath,
        words: FilePath | Iterable[str] = (),
        renames: Renames | None = None,
        dialect: Dialect | None = None,
    ) -> list[spelling.AccuracyResult]:
        """Return the speller's accuracy on the `labelled` queries, with all components and with each one disabled.

        Without `logs`, it uses the counts that spelling was last learned from, if any.
        """
        from esplugin.evaluation.spelling import evaluate_spelling

        return evaluate_spelling(
            self.store, self._create_log_source(logs, renames, dialect), Path(labelled), words, self._progress
        )

    def evaluate_categories(
        self, *logs: Source, folds: int = 3, renames: Renames | None = None, dialect: Dialect | None = None
    ) -> categories.CategoryComparison:
        """Return a comparison of link types and classification methods, cross-validated on the labelled pages."""
        from esplugin.evaluation.categories import evaluate_categories

        return evaluate_categories(
            self.store, self.encoder, self._create_log_source(logs, renames, dialect), folds, self._progress
        )

    def evaluate_segments(
        self,
        *logs: Source,
        methods: Sequence[Method] = INSTALLED_METHODS,
        later: float = 0.25,
        min_clickers: int = 10,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
        **tuning: Unpack[TuningOptions],
    ) -> list[segments.LiftResult]:
        """Fit `methods` and k-means on the earlier clicks, and return their lift on the `later` fraction."""
        from esplugin.evaluation.segments import evaluate_segments

        method_options = [Options(method=method, **tuning) for method in dict.fromkeys((*methods, "kmeans"))]
        return evaluate_segments(
            self._create_log_source(logs, renames, dialect), method_options, later, min_clickers, self._progress
        )

    def report(
        self,
        *,
        since: date | None = None,
        until: date | None = None,
        advertiser: str | None = None,
        timezone: str = "UTC",
    ) -> list[ReportRow]:
        """Return the impressions, clicks and spend of each advertiser and day."""
        from esplugin.reporting.report import build_report

        return build_report(self.store, since=since, until=until, advertiser=advertiser, timezone=timezone)

    def overview(self, days: int = 14) -> Overview:
        """Return the categories and misspellings, and the fill rate, click rate and unfilled queries of `days` days."""
        from esplugin.reporting.overview import build_overview

        return build_overview(self.store, days)
