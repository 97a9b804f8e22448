"""The users index. Each generation's `_meta` has the id of its model, so that users and model switch atomically."""

from collections.abc import Collection, Sequence

import msgspec
import polars as pl

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.search import get_sources
from indexer.domain.errors import InputError
from indexer.domain.limits import MAX_ID_BYTES
from indexer.indexing.logs import LogSource
from indexer.learners.segments.documents import UserBatch
from indexer.models.segments.activity import Activity
from indexer.models.segments.features import extract_features
from indexer.models.segments.model import Segmenter
from indexer.storage import model_store
from indexer.storage.erasure import ErasedUsers
from indexer.storage.generations import Generation, Generations
from indexer.storage.lease import Lease
from indexer.storage.store import Store


class FoldInResult(msgspec.Struct, frozen=True):
    """The result of `fold_in_users`, as user counts."""

    added: int
    updated: int
    unchanged: int

    def __str__(self) -> str:
        return f"Users: {self.added:,} added, {self.updated:,} updated, {self.unchanged:,} unchanged."


def read_activity(store: Store, logs: LogSource) -> Activity:
    """Return the activity in `logs` without erased users. Raise `InputError` if it has no user or an overlong id."""
    activity = Activity.from_events(logs.iter_unfiltered_frames())
    if not len(ids := activity.users["user"]) and not logs.sources:
        raise InputError("The events index has no events with a user. Pass `user` to POST /match, or pass a LOG.")
    if not len(ids):
        raise InputError("The log has no events with a user. It must have a `user` column: use --map user=NAME.")
    if long_ids := ids.filter(ids.str.len_bytes() > MAX_ID_BYTES).to_list():
        raise InputError(
            f"user must be at most {MAX_ID_BYTES} bytes, got {len(long_ids[0].encode())} starting {long_ids[0][:40]!r}."
        )
    return activity.remove_users(ErasedUsers(store).find_erased(ids))


def load_segmenter(store: Store, generation: Generation) -> Segmenter:
    """Return the model that assigned the users of `generation`."""
    return Segmenter.from_bytes(model_store.load_model(store, generation.meta["model"]))


def fetch_users(
    store: Store, generation: Generation, model: Segmenter, ids: list[str]
) -> tuple[UserBatch, Collection[str]]:
    """Return the users `ids` as stored in `generation`, and the ids that exist there."""
    documents = get_sources(store.engine, generation.name, ids)
    return UserBatch.from_documents(model, ids, [documents.get(user, {}) for user in ids]), documents.keys()


def fold_in_users(store: Store, logs: LogSource) -> FoldInResult:
    """Add the new users of `logs` to the live segments, and update known users by their events after `last_seen`.

    The model is not refitted. Raise `NotFoundError` if no segments have been learned.
    """
    generations = Generations(store, "users")
    store.check_formats()
    generations.require_live()
    with Lease(store, "segments"):
        live = generations.require_live()
        model, activity = load_segmenter(store, live), read_activity(store, logs)
        on_progress = logs.progress("Folding users in", len(activity))
        added_count = updated_count = 0
        for batch in activity.iter_batches():
            ids = batch.users["user"].to_list()
            previous, existing_ids = fetch_users(store, live, model, ids)
            feature_rows = extract_features(batch)
            is_new = (pl.col("time") > previous.last_seen.gather(feature_rows["row"])).fill_null(value=True)
            recent = UserBatch.from_features(model, ids, feature_rows.filter(is_new))
            documents = recent.merge_history(previous).iter_documents()
            writes = [
                BulkOperation(user, document)
                for user, evidence, document in zip(ids, recent.evidence, documents, strict=True)
                if evidence or user not in existing_ids
            ]
            try:
                write_bulk_or_raise(store.engine, live.write_alias, writes, require_alias=True)
            finally:
                delete_erased_users(store, live, ids)
            existing_count = sum(write.id in existing_ids for write in writes)
            added_count += len(writes) - existing_count
            updated_count += existing_count
            on_progress(len(ids))
        store.refresh_index(live.name)
    return FoldInResult(added_count, updated_count, len(activity) - added_count - updated_count)


def delete_user(store: Store, user: str) -> None:
    """Delete `user`, whose tombstone must already exist, from every generation.

    Every writer checks for tombstones after writing, so a concurrent write is deleted either by its writer or here.
    """
    generations = Generations(store, "users")
    for generation in generations.find_by_role("live", "previous", "building"):
        with generations.suppress_errors_if_deleted(generation):
            _delete_documents(store, generation, [user])


def delete_erased_users(store: Store, generation: Generation, ids: Sequence[str] | pl.Series) -> None:
    """Delete from `generation` those of `ids` that were erased while they were being written."""
    if erased_ids := ErasedUsers(store).find_erased(ids):
        _delete_documents(store, generation, erased_ids)


def _delete_documents(store: Store, generation: Generation, ids: Collection[str]) -> None:
    write_bulk_or_raise(
        store.engine, generation.write_alias, [BulkOperation(user, None) for user in ids], require_alias=True
    )
    store.refresh_index(generation.name)
