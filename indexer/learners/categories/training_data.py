"""Storage of the clicks and taxonomy of the last training run, so that the model can be refitted on new pages."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.models.categories.clicks import Clicks
from indexer.numeric.serialization import deserialize_arrays, serialize_arrays
from indexer.storage import model_store
from indexer.storage.erasure import ErasedUsers
from indexer.storage.lease import Lease
from indexer.storage.store import Store

MODEL_FAMILY = "categories_log"


class TrainingData(NamedTuple):
    """The inputs of training other than the pages."""

    clicks: Clicks
    user_hashes: NDArray[np.uint64]
    """The hash of each user's id, by which their clicks can be erased."""
    taxonomy: list[str]


def load_training_data(store: Store) -> TrainingData | None:
    """Return the stored training data, or None if categories were never learned."""
    with Lease(store, MODEL_FAMILY, blocking=True):  # A concurrent erasure deletes the version that it replaces.
        return _read_current(store)


def save_training_data(store: Store, clicks: Clicks, taxonomy: list[str]) -> None:
    """Replace the stored training data, omitting the users who were erased since the log was read."""
    with Lease(store, MODEL_FAMILY, blocking=True):
        erased_users = ErasedUsers(store).find_erased(clicks.users)
        data = TrainingData(clicks, _hash_users(store, clicks.users), taxonomy)
        _publish_data(store, _exclude_users(store, data, erased_users))


def erase_user_clicks(store: Store, user: str) -> None:
    """Remove the clicks of `user`, and the queries that only they entered, from every stored version."""
    with Lease(store, MODEL_FAMILY, blocking=True):
        if (data := _read_current(store)) and (remaining := _exclude_users(store, data, [user])) is not data:
            _publish_data(store, remaining)
        else:
            model_store.prune_all_but_current(store, MODEL_FAMILY)


def _read_current(store: Store) -> TrainingData | None:
    if (model_id := model_store.get_current_models(store).get(MODEL_FAMILY)) is None:
        return None
    arrays, metadata = deserialize_arrays(model_store.load_model(store, model_id, skip_cache=True))
    clicks = Clicks(arrays["clicks"], metadata["queries"], metadata["items"])
    return TrainingData(clicks, user_hashes=arrays["people"], taxonomy=metadata["taxonomy"])


def _exclude_users(store: Store, data: TrainingData, users: Collection[str]) -> TrainingData:
    """Return `data` without `users`, whose hashes are zeroed. Return the same object if it has none of them."""
    if not (is_excluded := np.isin(data.user_hashes, _hash_users(store, users))).any():
        return data
    clicks = data.clicks.exclude_users(np.flatnonzero(is_excluded))
    return TrainingData(clicks, data.user_hashes * ~is_excluded, data.taxonomy)


def _publish_data(store: Store, data: TrainingData) -> None:
    metadata = {"taxonomy": data.taxonomy, "queries": data.clicks.queries, "items": data.clicks.items}
    model_store.publish_model(
        store, MODEL_FAMILY, serialize_arrays({"clicks": data.clicks.rows, "people": data.user_hashes}, metadata)
    )
    model_store.prune_all_but_current(
        store, MODEL_FAMILY
    )  # The previous version may contain the queries of erased users.


def _hash_users(store: Store, users: Collection[str]) -> NDArray[np.uint64]:
    digests = (hashlib.blake2b(f"{store.prefix}\n{user}".encode(), digest_size=8).digest() for user in users)
    return np.frombuffer(b"".join(digests), np.uint64)
