"""The requests sent to an inventory. They are distinct, so that no result cache can affect the timing."""

import random
from dataclasses import dataclass

from benchmarks.inputs import corpus
from benchmarks.inputs.data import read_table
from indexer.domain.records import Query
from indexer.text.tokenization import extract_content_words

MIN_LONG_QUERY_WORDS = 6


@dataclass(frozen=True)
class Workload:
    name: str
    field: str
    """The request field: page, query or text."""
    values: list[str]
    pages: dict[str, dict]
    """The indexed page whose id or text each value is."""


def build_workloads(data, scale, page_factor=1):
    """Return the workloads by name. Queries come from the spelling set, and questions from the matching sets."""
    rng, pages = random.Random(0), list(corpus.generate_pages(data, scale.page_count))
    logged_queries = read_table(data.shop / "labelled.tsv.gz")["query"]
    judged_queries = [query.text for records in corpus.read_records(data, "queries", Query) for query in records]

    def build_workload(name, field, values, fraction, pages=None):
        values = list(dict.fromkeys(values))
        return Workload(
            name, field, rng.sample(values, min(len(values), int(fraction * scale.request_count))), pages or {}
        )

    def filter_by_length(queries, long):
        return (query for query in queries if (len(extract_content_words(query)) >= MIN_LONG_QUERY_WORDS) == long)

    by_id, by_text = {page["id"]: page for page in pages}, {get_page_text(page): page for page in pages}
    workloads = (
        build_workload("an indexed page", "page", by_id, page_factor, by_id),
        build_workload("a short query", "query", filter_by_length(logged_queries, long=False), 1),
        build_workload("a long query", "query", filter_by_length(logged_queries, long=True), 1 / 3),
        build_workload("a question", "query", filter_by_length(judged_queries, long=True), 1 / 5),
        build_workload("a text", "text", by_text, 1 / 5, by_text),
    )
    return {workload.name: workload for workload in workloads}


def get_page_text(page):
    return f"{page['title']}\n{page['text']}"
