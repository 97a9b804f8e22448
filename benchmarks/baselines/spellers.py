"""symspellpy and the engine's phrase suggester, on the log that we learn from."""

import re
from collections import Counter
from itertools import pairwise

from symspellpy import SymSpell

from indexer.client.bulk import BulkOperation, write_bulk_or_raise

SYMSPELL, SUGGESTER = "symspellpy `lookup_compound`", "the phrase suggester"
SHINGLES = {
    "settings": {
        "number_of_shards": 1,
        "number_of_replicas": 0,
        "analysis": {"analyzer": {"pairs": {"tokenizer": "standard", "filter": ["lowercase", "shingle"]}}},
    },
    "mappings": {"properties": {"query": {"type": "text", "analyzer": "pairs"}}},
}
_QUERIES_PER_REQUEST = 100
"""Amortizes the overhead of a request."""


def build_symspell(log):
    """Return a correction function. It corrects all that it can: a tuned one is more accurate, but no faster."""
    counts, pairs, speller = Counter(), Counter(), SymSpell(max_dictionary_edit_distance=2)
    for query, count in log.select("query", "count").iter_rows():
        words = re.findall(r"\w+(?:'\w+)?", query.lower())
        counts.update(dict.fromkeys(words, int(count)))
        pairs.update(dict.fromkeys(map(" ".join, pairwise(words)), int(count)))
    for word, count in counts.items():
        speller.create_dictionary_entry(word, count)
    speller.bigrams.update(pairs)
    speller.bigram_count_min = 1
    return lambda query: speller.lookup_compound(query, 2, ignore_term_with_digits=True)[0].term


def build_phrase_suggester(engine, index, log):
    """Index `log`, and return a function from queries to their suggestions and the engine's seconds."""
    engine.request("PUT", f"/{index}", SHINGLES)
    write_bulk_or_raise(
        engine, index, [BulkOperation(str(n), {"query": query}) for n, query in enumerate(log["query"])]
    )
    engine.request("POST", f"/{index}/_forcemerge", params={"max_num_segments": 1}, timeout=600)
    engine.request("POST", f"/{index}/_refresh")

    def suggest(queries):
        suggestions, seconds = [], 0.0
        for start in range(0, len(queries), _QUERIES_PER_REQUEST):
            batch = queries[start : start + _QUERIES_PER_REQUEST]
            suggesters = {
                str(n): {"text": text, "phrase": {"field": "query", "size": 1}} for n, text in enumerate(batch)
            }
            body, params = {"size": 0, "suggest": suggesters}, {"request_cache": "false"}
            payload = engine.request("POST", f"/{index}/_search", body, params=params)
            entries = [payload["suggest"][name][0] for name in suggesters]
            suggestions += [(entry["options"] or [entry])[0]["text"] for entry in entries]
            seconds += payload["took"] / 1000
        return suggestions, seconds

    return suggest
