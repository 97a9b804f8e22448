"""Fits the spelling, category and segment models from logs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from esplugin.api.base import FilePath, PluginBase, Renames
from indexer.storage import scripts

if TYPE_CHECKING:
    from indexer.indexing.learners import LearnerName, RelearnResult
    from indexer.indexing.sources import Source
    from indexer.learners import spelling
    from indexer.learners.categories import trainer
    from indexer.learners.segments import SegmentsResult
    from indexer.learners.segments.listing import Segment
    from indexer.learners.segments.users import FoldInResult
    from indexer.models.segments.options import Method, TuningOptions
    from indexer.readers import Dialect


class LearningMixin(PluginBase):
    """The methods of `Plugin` that run the learners."""

    @overload
    def learn(
        self,
        kind: Literal["spelling"],
        *logs: Source,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
        words: FilePath | Iterable[str] = (),
        without: Iterable[str] = (),
    ) -> spelling.SpellingResult: ...

    @overload
    def learn(
        self,
        kind: Literal["categories"],
        *logs: Source,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
        taxonomy: FilePath | Iterable[str] | None = None,
    ) -> trainer.CategoryReport: ...

    @overload
    def learn(
        self,
        kind: Literal["segments"],
        *logs: Source,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
        method: Method = "spectral",
        **tuning: Unpack[TuningOptions],
    ) -> SegmentsResult: ...

    def learn(
        self,
        kind: LearnerName,
        *logs: Source,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
        **options: Any,
    ) -> object:
        """Fit a model from `logs`, or else from the events index, write its fields, and return a printable result.

        - spelling: `words` are never changed, and `without` names the speller's components to disable.
        - categories: `taxonomy` names the categories, if the pages' own labels don't.
        - segments: `segments`, `method`, `refine`, `threshold`, `min_size` and `seed`.
        """
        from indexer.indexing.learners import LearnerContext, get_learner
        from indexer.learners import LEARNERS

        learner, log_source = get_learner(LEARNERS, kind), self._create_log_source(logs, renames, dialect)
        scripts.install_if_allowed(self.store)
        with self._invalidating_caches():
            context = LearnerContext(self.store, self.encoder, self._progress)
            return learner.learn(context, log_source, learner.parse_options(options))

    def learn_all(self) -> list[RelearnResult]:
        """Refit every model from the events index with its previous options, and return each result."""
        from indexer.indexing.learners import LearnerContext, relearn_all
        from indexer.learners import LEARNERS

        scripts.install_if_allowed(self.store)
        with self._invalidating_caches():
            context = LearnerContext(self.store, self.encoder, self._progress)
            return [*relearn_all(LEARNERS, context, self._create_log_source((), None, None))]

    def fold_in(self, *logs: Source, renames: Renames | None = None, dialect: Dialect | None = None) -> FoldInResult:
        """Assign the users in `logs` to the existing segments, without refitting."""
        from indexer.learners.segments.users import fold_in_users

        with self._invalidating_caches():
            return fold_in_users(self.store, self._create_log_source(logs, renames, dialect))

    def segments(self) -> list[Segment]:
        """Return each segment's label, size, top queries and top ads, by descending size."""
        from indexer.learners.segments.listing import list_segments

        return list_segments(self.store)
