"""The segments learner: fits segments to logs, and writes the users index and the ads' affinities."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Final

from indexer.domain.records import Ad
from indexer.indexing.learners import LearnerContext
from indexer.learners.segments.result import SegmentsResult
from indexer.models.segments.options import Options
from indexer.storage.generations import Generations
from indexer.storage.lease import Lease

if TYPE_CHECKING:
    from indexer.indexing.logs import LogSource

__all__ = ["SegmentLearner", "SegmentsResult"]


class SegmentLearner:
    """The `Learner` of segments."""

    name: Final = "segments"

    def parse_options(self, values: Mapping[str, Any]) -> Options:
        """Return the options with these field `values`. Raise `InputError` for an invalid value."""
        return Options(**values)

    def learn(self, context: LearnerContext, logs: LogSource, options: Options) -> SegmentsResult:
        """Fit segments to `logs`, replace the users index, and update the ads."""
        from indexer.learners.segments.learning import learn_from_logs

        return learn_from_logs(context, logs, options)

    def relearn(self, context: LearnerContext, logs: LogSource) -> SegmentsResult:
        """Run `learn` with the options of the live segments, or with the defaults if there are none."""
        live = Generations(context.store, "users").get_live()
        return self.learn(context, logs, self.parse_options(live.meta["options"] if live else {}))

    def refit_if_stale(self, context: LearnerContext, lease: Lease) -> None:
        """Refit the affinity model if the users, ads or pages have changed. The segments are not refitted."""
        from indexer.learners.segments.learning import refit_if_stale

        refit_if_stale(context.store, lease, context.progress)

    def prepare_ad_update(self, context: LearnerContext, ads: Iterable[Ad]) -> None:
        """Do nothing, since the affinity model applies to new ads as it is."""

    def erase_user(self, context: LearnerContext, user: str) -> None:
        """Delete `user` from every generation of the users index."""
        from indexer.learners.segments.users import delete_user

        delete_user(context.store, user)
