"""A small publisher's inputs on days 0 and 1, and the indexing and learning steps that load them."""

import msgspec

from indexer.client.search import scroll_documents
from indexer.enrichment.documents import LEARNED_FIELDS
from indexer.storage import journal
from indexer.storage.generations import Generations
from tests.support import spelling, synthetic_logs, synthetic_site

RECORD_TYPES = ("ads", "pages", "users", "queries")


def build_ads(day):
    topic_ads = [
        {"id": f"{topic}-0", "title": f"{topic} {('voucher', 'hamper')[day]}"} for topic in synthetic_logs.TOPICS
    ]
    return [*spelling.ADS[day:], *topic_ads, {"id": "lid", "title": ("Bicycle helmet", "Oven and flour")[day]}]


def build_pages(day):
    generated, _ = synthetic_site.generate_site("text", size=12 + 3 * day, labelled=6 + 3 * day)
    return msgspec.json.decode(msgspec.json.encode(generated))


def build_clicks(day):
    return synthetic_site.generate_site("queries", size=12)[1] * (1 - day) + [{"action": "click", "item": "p000"}]


def build_query_counts(day):
    return spelling.build_count_rows(
        spelling.QUERY_COUNTS | {"flexxa garden hose": 3 * day, "brita water filer": 12 - 12 * day}
    )


def build_user_events(day):
    return synthetic_logs.to_log_rows(synthetic_logs.generate_events(users_per_topic=10, seed=day))


STEPS = {
    "ads": lambda plugin, day: plugin.index("ads", build_ads(day), vectors=False),
    "pages": lambda plugin, day: plugin.index("pages", build_pages(day), vectors=False),
    "spelling": lambda plugin, day: plugin.learn("spelling", build_query_counts(day), without=["lexicon"]),
    "categories": lambda plugin, day: plugin.learn("categories", build_clicks(day)),
    "segments": lambda plugin, day: plugin.learn("segments", build_user_events(day), segments=4, min_size=5),
}


def run_steps(plugin, *steps, day=0):
    for step in steps or STEPS:
        STEPS[step](plugin, day)


def export_records(plugin, record_types=RECORD_TYPES):
    return {kind: {row["id"]: row for row in plugin.export(kind)} for kind in record_types}


def strip_learned_fields(rows):
    return {key: {name: row[name] for name in row.keys() - {*LEARNED_FIELDS, "learned"}} for key, row in rows.items()}


def fetch_documents(plugin, suffix):
    plugin.store.refresh_index(name := plugin.store.get_name(suffix))
    return {hit["_id"]: hit["_source"] for hit in scroll_documents(plugin.store.engine, name)}


def find_leftovers(plugin):
    """Return the orphaned indices, chunks and models, and the stale pages, none of which a successful run leaves."""
    store, stored = plugin.store, fetch_documents(plugin, "models")
    used_model_ids = set(stored.pop("current")["model"])
    artifacts = [index.name for kind in RECORD_TYPES for index in store.find_indices(kind) if len(index.aliases) < 2]
    artifacts += [key for key, chunk in stored.items() if chunk["model"] not in stored]
    used_model_ids |= {
        name for index in store.find_indices("") for name in index.meta.values() if isinstance(name, str)
    }
    unused_families = [
        key.rpartition("-")[0] for key, document in stored.items() if "sha256" in document and key not in used_model_ids
    ]
    artifacts += [
        family
        for family in unused_families
        if unused_families.count(family) > 1 or family.startswith(("site", "segments_"))
    ]
    ads_version = journal.get_content_version(store, Generations(store, "ads").get_live())
    return artifacts + [
        key for key, page in fetch_documents(plugin, "pages").items() if page["inventory"] != ads_version
    ]
