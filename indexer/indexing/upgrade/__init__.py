"""`esplugin upgrade`: converts a prefix from format 1 in place. No other package knows that format.

Every step can be repeated, and the last one marks the indices as current. Until then other commands refuse the prefix,
and a new run resumes the work.
"""

from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import get_args

import msgspec

from indexer.client.engine import build_path
from indexer.domain.errors import InputError
from indexer.domain.progress import ProgressReporter
from indexer.encoders import Encoder
from indexer.indexing.backfill import Backfiller
from indexer.indexing.learners import LearnerContext, Learners
from indexer.indexing.pages import PageCollection
from indexer.indexing.upgrade.documents import archive_deleted_ads
from indexer.indexing.upgrade.generations import copy_generations, swap_generations
from indexer.storage import blocklist, events, model_store, scripts
from indexer.storage.generations import RecordKind
from indexer.storage.lease import Lease
from indexer.storage.store import FORMAT_VERSION, IndexInfo, Store

_LEASE_NAMES = ("ads", "pages", "spelling", "categories", "segments")
"""Release 0.2.0 holds one of these while it rebuilds or learns."""


class UpgradeResult(msgspec.Struct, frozen=True):
    """The format versions before and after `upgrade_prefix`. They are equal if there was nothing to do."""

    prefix: str
    previous_format: int
    format: int


def upgrade_prefix(store: Store, encoder: Encoder, progress: ProgressReporter, learners: Learners) -> UpgradeResult:
    """Convert every index of `store` to the current format, from its stored documents. `encoder` embeds them again.

    Raises:
        RefusedError: Another process is rebuilding, learning or upgrading, or an index has a newer format.
    """
    store = replace(store, allow_older_format=True)
    previous_format = min((index.meta["format"] for index in store.find_indices("")), default=FORMAT_VERSION)
    if previous_format < FORMAT_VERSION:
        with ExitStack() as stack:
            leases = {name: stack.enter_context(Lease(store, name)) for name in _LEASE_NAMES}
            _convert_indices(LearnerContext(store, encoder, progress), learners, leases)
    return UpgradeResult(store.prefix, previous_format, FORMAT_VERSION)


def _convert_indices(context: LearnerContext, learners: Learners, leases: dict[str, Lease]) -> None:
    store, encoder, progress, lease = context.store, context.encoder, context.progress, leases["ads"]
    _require_script_privilege(store)
    for index in _find_outdated_indices(store):
        if (definition := _get_definition(store, index)) not in (*get_args(RecordKind), "journal"):
            store.update_mapping(index.name, definition)
    _add_blocklist_keys(store)
    if copies := copy_generations(store, encoder, progress):
        lease.renew()
        # Each format's templates would skip some checks on the other's fields. A search fails rather than do that.
        for template in scripts.TEMPLATE_NAMES:
            store.engine.request("DELETE", build_path("_scripts", store.get_name(template)), ignore_statuses=(404,))
        swap_generations(store, copies)
    scripts.install_scripts(store)
    archive_deleted_ads(store)
    _refit_models(context, learners, leases)
    PageCollection(store, encoder).reprofile_stale(progress)
    _rewrite_events(store, progress)
    lease.renew()
    for index in _find_outdated_indices(store):
        if _get_definition(store, index) == "journal":  # Its changes are in the generations now.
            store.delete_index(index.name)
        else:
            meta = index.meta | {"format": FORMAT_VERSION}
            store.engine.request("PUT", build_path(index.name, "_mapping"), {"_meta": {"esplugin": meta}})


def _refit_models(context: LearnerContext, learners: Learners, leases: dict[str, Lease]) -> None:
    """Refit the published models that were fitted to the old vectors, from their stored training data."""
    for learner in learners:
        if learner.name != "spelling" and learner.name in model_store.get_current_models(context.store):
            with suppress(InputError):  # A model that cannot be refitted stays, and ignores the new vectors.
                learner.refit_if_stale(context, leases[learner.name])
    Backfiller(context.store, context.encoder, context.progress).backfill_live()


def _find_outdated_indices(store: Store) -> list[IndexInfo]:
    """Return the indices of an older format. That of the leases comes last, since it always exists."""
    outdated = (index for index in store.find_indices("") if index.meta["format"] < FORMAT_VERSION)
    return sorted(outdated, key=lambda index: index.name == store.get_name("leases"))


def _get_definition(store: Store, index: IndexInfo) -> str:
    """Return the name of the file in `mappings/indices` that defines `index`."""
    return index.name.removeprefix(store.get_name("")).partition("-")[0]


def _require_script_privilege(store: Store) -> None:
    """Store the match template unchanged, so that a user who may not manage scripts fails before any change."""
    target = build_path("_scripts", store.get_name("match"))
    if stored := store.engine.request("GET", target, ignore_statuses=(404,)):
        store.engine.request("PUT", target, {"script": stored["script"]})


def _add_blocklist_keys(store: Store) -> None:
    target = build_path(store.get_name("settings"), "_doc", "blocked")
    if stored := store.engine.request("GET", target, ignore_statuses=(404,)):
        store.engine.request("PUT", target, blocklist.build_document(stored["_source"]["advertisers"]))


def _rewrite_events(store: Store, progress: ProgressReporter) -> None:
    """Give each event its advertiser's key and its user's normalized id."""
    on_progress = progress("Upgrading events", store.count_documents(store.get_name(events.INDEX_SUFFIX)))
    for batch in events.iter_event_batches(store):
        events.replace_events(store, batch)
        on_progress(len(batch))
    store.refresh_index(store.get_name(events.INDEX_SUFFIX))
