"""Fits segments to logs, and replaces the users index and the affinity model."""

import polars as pl

from indexer.domain.errors import RefusedError
from indexer.domain.progress import ProgressReporter
from indexer.indexing import backfill
from indexer.indexing.learners import LearnerContext
from indexer.indexing.logs import LogSource
from indexer.indexing.retirement import MIN_RETAINED_FRACTION
from indexer.learners.segments import ads, users
from indexer.learners.segments.fitting import fit_named_segments, write_users
from indexer.learners.segments.result import SegmentsResult
from indexer.models.segments.model import TrainingSample
from indexer.models.segments.options import Options
from indexer.storage import model_store
from indexer.storage.generations import Generations
from indexer.storage.lease import Lease
from indexer.storage.store import Store

_MODEL_FAMILIES = {"model": "segments_users", "responses": "segments_clicks"}
"""The family of each model that a users generation refers to, by its key in `_meta`."""
_INTERACTION_COUNT_KEY = "deeds"
"""The `_meta` key of the number of distinct queries and clicks that the segments were learned from."""


def learn_from_logs(context: LearnerContext, logs: LogSource, options: Options) -> SegmentsResult:
    """Fit segments to `logs`, replace the users index, and update the ads, holding the segments lease.

    Raise `RefusedError` if `logs` is the events index and is much smaller than the log of the live segments.
    """
    store, progress = context.store, context.progress
    generations = Generations(store, "users")
    generations.get_live()  # Raises if a foreign index has the alias's name, before anything is created.
    with backfill.lease_and_backfill(context, "segments") as lease:
        activity = users.read_activity(store, logs)
        live = generations.get_live()
        interaction_count = int(activity.users.filter(~pl.col("is_robot"))["interaction_count"].sum())
        if live and not logs.sources and interaction_count < MIN_RETAINED_FRACTION * live.meta[_INTERACTION_COUNT_KEY]:
            raise RefusedError(
                f"The events index must have at least {MIN_RETAINED_FRACTION:.0%} of the "
                f"{live.meta[_INTERACTION_COUNT_KEY]:,} distinct queries and clicks that the segments were learned "
                f"from, got {interaction_count:,}. Nothing was changed. Pass a LOG to replace them, or use --update."
            )
        progress("Finding segments", None)
        previous_names, model = fit_named_segments(
            store, live, TrainingSample.from_activity(activity, options), options
        )
        meta = {"options": vars(options), _INTERACTION_COUNT_KEY: interaction_count}
        with generations.build_replacement(meta) as generation:
            responses = write_users(store, generation, model, activity, progress)
            model_ids = {
                "model": model_store.save_model(store, _MODEL_FAMILIES["model"], model.to_bytes()),
                "responses": model_store.save_model(store, _MODEL_FAMILIES["responses"], responses.to_bytes()),
            }
            users.delete_erased_users(store, generation, activity.users["user"])
            lease.renew()
            generations.update_meta(generation, model_ids)
        refit_if_stale(store, lease, progress)
    ids, previous_ids = model.names.ids, previous_names.ids
    return SegmentsResult(
        users=len(activity),
        robots=int(activity.users["is_robot"].sum()),
        segments=len(ids),
        new=tuple(segment_id for segment_id in ids if segment_id not in previous_ids),
        retired=tuple(segment_id for segment_id in previous_ids if segment_id not in ids),
    )


def refit_if_stale(store: Store, lease: Lease, progress: ProgressReporter) -> None:
    """Delete unused generations and models, and refit the affinity model if the users, ads or pages have changed."""
    generations = Generations(store, "users")
    generations.drop_abandoned()
    live = generations.get_live()
    for meta_key, family in _MODEL_FAMILIES.items():
        model_store.prune_models(store, family, [live.meta[meta_key]] if live else [])
    ads.refit_affinities(store, lease, progress)
