"""The two slow steps of learning segments: fitting the model, and indexing every user."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.domain.progress import ProgressReporter
from indexer.learners.segments import users
from indexer.learners.segments.documents import UserBatch
from indexer.models.segments.activity import Activity
from indexer.models.segments.features import extract_features
from indexer.models.segments.model import Segmenter, TrainingSample
from indexer.models.segments.naming import SegmentNames
from indexer.models.segments.options import Options
from indexer.models.segments.responses import ResponseCounter, Responses
from indexer.numeric.concurrency import map_concurrently
from indexer.storage.generations import Generation
from indexer.storage.store import Store

_MATCHING_USER_COUNT = 20_000
"""Enough users to match the new segments to the previous ones."""


def fit_named_segments(
    store: Store, live: Generation | None, sample: TrainingSample, options: Options
) -> tuple[SegmentNames, Segmenter]:
    """Return the names of the `live` segments, and a new model whose matching segments inherit those names."""
    model = Segmenter.fit(sample, options)
    ids = sample.users["user"].head(_MATCHING_USER_COUNT).to_list()
    new_weights = model.basis.compute_weights(sample.features.matrix[: len(ids)])
    old_names, old_weights = SegmentNames(), new_weights[:, :0]
    if live:
        old_model = users.load_segmenter(store, live)
        stored, _ = users.fetch_users(store, live, old_model, ids)
        inferred_weights, _ = old_model.infer_weights(sample.feature_rows.filter(pl.col("row") < len(ids)), len(ids))
        old_weights = np.where(stored.evidence[:, None] > 0, stored.weights, inferred_weights)
        has_old_weights = old_weights.any(axis=1)
        old_names = old_model.names
        new_weights, old_weights = new_weights[has_old_weights], old_weights[has_old_weights]
    return old_names, replace(model, names=old_names.assign_successors(old_weights, new_weights))


def write_users(
    store: Store, generation: Generation, model: Segmenter, activity: Activity, progress: ProgressReporter
) -> Responses:
    """Index the users of `activity` in `generation`, and return their segments' responses, counted in the same pass."""
    on_progress = progress("Indexing users", len(activity))
    counter = ResponseCounter(activity, model.vocabulary, len(model.thresholds))

    def build_writes(batch: Activity) -> list[BulkOperation]:
        feature_rows = extract_features(batch)
        user_batch = UserBatch.from_features(model, batch.users["user"].to_list(), feature_rows)
        counter.add_batch(batch, feature_rows, user_batch.memberships)
        return [BulkOperation(document["id"], document) for document in user_batch.iter_documents()]

    send_writes = partial(write_bulk_or_raise, store.engine, generation.write_alias, require_alias=True)
    for outcomes in map_concurrently(send_writes, map(build_writes, activity.iter_batches())):
        on_progress(len(outcomes))
    return counter.compute_responses()
