"""The bundled sample, and small inventories."""

import json

from esplugin import Plugin
from esplugin.cli.demo import SAMPLE_DIRECTORY
from indexer.domain.progress import ignore_progress
from indexer.readers import read_qrels

__all__ = [
    "SAMPLE_DIRECTORY",
    "build_ads",
    "create_interrupted_plugin",
    "get_ad_ids",
    "get_titles",
    "read_relevant_ids",
    "read_sample_rows",
]


def read_sample_rows(name):
    return [json.loads(line) for line in (SAMPLE_DIRECTORY / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


def read_relevant_ids(name):
    """Return the ids of the relevant ads, for each page or query that has any."""
    relevant_ids = {}
    for qrel in read_qrels(SAMPLE_DIRECTORY / f"{name}-judgments.txt"):
        relevant_ids.setdefault(qrel.query_id, set()).add(qrel.ad_id)
    return relevant_ids


def build_ads(**titles):
    return [{"id": key, "title": title} for key, title in titles.items()]


def get_titles(plugin, kind="ads"):
    return {row["id"]: row["title"] for row in plugin.export(kind)}


def get_ad_ids(decision):
    return [ad.id for ad in decision.ads]


def create_interrupted_plugin(plugin, step, action):
    """Return a second plugin, which calls `action` when it reports the progress step `step`."""

    def on_step(name, total):
        if name == step:
            action()
        return ignore_progress(name, total)

    return Plugin(plugin.store.engine.url, prefix=plugin.store.prefix, progress=on_step)
