"""Float MiniLM in fastembed, and a bulk helper to load its vectors."""

import base64
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from opensearchpy import OpenSearch, helpers

from benchmarks.measurement import measure_call

MODEL = "float-minilm"
SETTINGS = [(batch_size, 1) for batch_size in (4, 16, 64)] + [(batch_size, os.cpu_count()) for batch_size in (1, 4, 16)]
"""(batch size, worker count) pairs. Workers are threads: like fastembed's `parallel`, without its start-up cost."""
INDEX = {
    "settings": {"refresh_interval": "-1"},
    "mappings": {
        "dynamic": False,
        "properties": {
            "text": {"type": "text", "analyzer": "english"},
            "vector": {"type": "binary", "doc_values": True},
        },
    },
}

TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf="Xenova/all-MiniLM-L6-v2"), dim=384)


@cache
def load_model(threads):
    return TextEmbedding(MODEL, threads=threads)


def find_best_settings(ads):
    """Return the fastest of `SETTINGS` on `ads`. This also loads the models."""
    for _, workers in SETTINGS:
        list(_embed_ads(ads[:1], 1, workers))
    return min(SETTINGS, key=lambda settings: measure_call(list, _embed_ads(_sort_by_length(ads), *settings)).seconds)


def index_ads(url, index, ads, settings):
    """Embed and index `ads`, and return the seconds taken.

    Ads are sorted by length to minimize padding, and bulk requests overlap the embedding.
    """
    ads, client = _sort_by_length(ads), OpenSearch(url, timeout=300)
    client.indices.create(index=index, body=INDEX)
    actions = (
        {"_id": ad["id"], "_source": ad | {"text": _get_text(ad), "vector": base64.b64encode(vector).decode()}}
        for ad, vector in zip(ads, _embed_ads(ads, *settings), strict=True)
    )
    bulk_measurement = measure_call(list, helpers.parallel_bulk(client, actions, thread_count=2, index=index))
    return bulk_measurement.seconds + measure_call(client.indices.refresh, index=index).seconds


def _embed_ads(ads, batch_size, workers):
    """Yield the vectors. With a single worker, the model uses every core."""
    embed = load_model(1 if workers > 1 else None).embed
    batches = ([*map(_get_text, ads[start : start + batch_size])] for start in range(0, len(ads), batch_size))
    with ThreadPoolExecutor(workers) as threads:
        for vectors in threads.map(lambda texts: list(embed(texts)), batches):
            yield from vectors


def _sort_by_length(ads):
    return sorted(ads, key=lambda ad: len(_get_text(ad)))


def _get_text(ad):
    return f"{ad['title']} {ad.get('body', '')}"
