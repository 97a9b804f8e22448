"""Copies the ads and pages of format 1 to new generations, since an index's analyzers can't be changed in place."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, get_args

from indexer.client.bulk import BulkOperation, write_bulk_or_raise
from indexer.client.engine import build_path
from indexer.client.search import iter_pages
from indexer.domain.errors import EngineError
from indexer.domain.progress import ProgressReporter
from indexer.domain.types import Json
from indexer.encoders import Encoder
from indexer.enrichment.embedder import Embedder
from indexer.indexing.upgrade.documents import convert_ads, convert_pages, fit_ad_models, fit_page_models
from indexer.numeric.concurrency import map_concurrently
from indexer.storage.generations import Generation, Generations, RecordKind
from indexer.storage.store import FORMAT_VERSION, Store


class GenerationCopy(NamedTuple):
    """A live or previous generation of format 1, and its finished copy."""

    source: Generation
    target: Generation


def copy_generations(store: Store, encoder: Encoder, progress: ProgressReporter) -> list[GenerationCopy]:
    """Copy each live and previous generation of format 1, after deleting what interrupted runs left behind."""
    copies = []
    for kind in get_args(RecordKind):
        generations = Generations(store, kind)
        for abandoned in generations.find_by_role("building", "trial"):
            store.delete_index(abandoned.name)
        outdated = [
            source for source in generations.find_by_role("live", "previous") if source.meta["format"] < FORMAT_VERSION
        ]
        copies += [
            GenerationCopy(source, _copy_generation(generations, source, encoder, progress)) for source in outdated
        ]
    return copies


def swap_generations(store: Store, copies: Sequence[GenerationCopy]) -> None:
    """Replace every source by its copy, in one atomic request."""
    actions: list[Json] = [{"remove_index": {"index": source.name}} for source, _ in copies]
    for source, target in copies:
        alias = store.get_name(source.meta["kind"]) + ("-previous" if source.role == "previous" else "")
        actions.append({"add": {"index": target.name, "alias": alias}})
    store.engine.request(
        "POST", "/_aliases", {"actions": actions}, ignore_statuses=(404,)
    )  # 404 answers a repeated request.
    if remaining := {source.name for source, _ in copies} & {index.name for index in store.find_indices("")}:
        raise EngineError(f"The engine did not replace {min(remaining)}. Run `esplugin upgrade` again.")


def _copy_generation(
    generations: Generations, source: Generation, encoder: Encoder, progress: ProgressReporter
) -> Generation:
    store = generations.store
    # `position` refers to the old journal. A new `texts` marks all that was derived from these records as outdated.
    meta = {key: value for key, value in source.meta.items() if key not in ("position", "names", "vocabulary")}
    meta["encoder"] = meta["encoder"] and encoder.fingerprint
    embedder = Embedder.for_generation(store.engine, encoder, meta, [])
    is_ads = generations.kind == "ads"
    if is_ads:
        meta |= fit_ad_models(store, source, embedder, progress)
    else:
        meta |= fit_page_models(store, source, embedder, encoder, progress)
    target = generations.create("building", meta | {"texts": source.name})
    convert = partial(convert_ads, store, source, target, embedder) if is_ads else partial(convert_pages, embedder)
    expected_count = _count_documents(store, source)
    on_progress = progress(f"Upgrading the {source.role} {generations.kind}", expected_count)
    batches = (convert([hit["_source"] for hit in hits]) for hits in iter_pages(store.engine, source.name, {}))
    writes = ([BulkOperation(document["id"], document) for document in batch] for batch in batches)
    for outcomes in map_concurrently(
        partial(write_bulk_or_raise, store.engine, target.write_alias, require_alias=True), writes
    ):
        on_progress(len(outcomes))
    if (actual_count := _count_documents(store, target)) != expected_count:
        raise EngineError(
            f"{source.name} has {expected_count:,} documents, but its copy has {actual_count:,}. "
            "Stop all processes of the older release, and run `esplugin upgrade` again."
        )
    generations.force_merge(target)
    store.engine.request("PUT", build_path(target.name, "_settings"), {"refresh_interval": None})
    return target


def _count_documents(store: Store, generation: Generation) -> int:
    store.refresh_index(generation.name)
    return store.count_documents(generation.name)
