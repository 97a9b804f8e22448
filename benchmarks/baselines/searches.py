"""Stock searches of an inventory, with our client and the same filters and fields as our search.

They receive a page's text and filters in advance, so they don't read the page.
"""

import re
from pathlib import Path

from benchmarks.baselines import embedding, spellers
from benchmarks.context import count_documents
from benchmarks.inputs.data import read_table
from benchmarks.inputs.workloads import get_page_text
from indexer.client.search import get_sources, search_hits
from indexer.numeric.vectors import encode_query_vector

LIKE, LIKE_AHEAD, MATCH = "`more_like_this`", "`more_like_this`, terms chosen ahead", "plain `match`"
RERANKED = "BM25 + MiniLM rerank"
"""The equivalent of our search: fastembed's vector, and a rescoring script over the same number of candidates."""
LIKE_RERANKED, SPELLED = f"{LIKE} + MiniLM rerank", f"symspellpy + {RERANKED}"

_LIKE_OPTIONS = {
    "fields": ["text"],
    "max_query_terms": 50,
    "min_term_freq": 1,
    "min_doc_freq": 1,
    "minimum_should_match": "0",
}
_RERANK = Path(__file__).with_name("rerank.painless").read_text()
_PAGE_WINDOW, _QUERY_WINDOW = 100, 200
_EMBEDDED_WORDS = 48
_MATCH_ALL = {"query": {"match_all": {}}}


class StockSearches:
    def __init__(self, plugin, data):
        self._store, self._ads = plugin.store, plugin.store.get_name("ads")
        self._model = embedding.load_model(threads=1)  # More would spin on the cores that the engine needs.
        self.correct = count_documents(plugin, "queries") and spellers.build_symspell(
            read_table(data.shop / "log.tsv.gz")
        )
        """If the inventory corrects spelling, so does the equivalent baseline."""

    def build_baselines(self, workload):
        """Return the baselines by name, strictest first. Each maps a value of `workload` to hits."""
        base_bodies = {value: self._get_base_body(params) for value, params in self._get_params(workload).items()}

        def run_search(value, body):
            return search_hits(self._store.engine, self._ads, base_bodies[value] | body)

        if workload.field == "page":
            texts = {key: get_page_text(workload.pages[key]) for key in workload.values}
            term_queries = {key: self._build_terms_query(text) for key, text in texts.items()}
            return {
                LIKE_AHEAD: lambda key: run_search(key, term_queries[key]),
                LIKE: lambda key: run_search(key, _build_like_query(texts[key])),
            }
        if workload.field == "text":
            return {
                LIKE_RERANKED: lambda text: run_search(
                    text, self._build_reranked_query(text, _build_like_query, _PAGE_WINDOW)
                ),
                LIKE: lambda text: run_search(text, _build_like_query(text)),
            }
        name, correct = (SPELLED, self.correct) if self.correct else (RERANKED, str)
        return {
            name: lambda query: run_search(
                query, self._build_reranked_query(correct(query), _build_match_query, _QUERY_WINDOW)
            ),
            MATCH: lambda query: run_search(query, _build_match_query(query)),
        }

    def _get_params(self, workload):
        if workload.field == "query":
            return {query: {"query": query} for query in workload.values}
        keys = {value: workload.pages[value]["id"] for value in workload.values}
        stored = get_sources(self._store.engine, self._store.get_name("pages"), list(keys.values()))
        return {value: stored[key]["match_params"] for value, key in keys.items()}

    def _get_base_body(self, params):
        rendered = render_template(self._store, params)
        return {name: rendered[name] for name in ("size", "_source", "post_filter")}

    def _build_terms_query(self, text):
        """Return more_like_this as explicit terms, which avoids the slow filter it gets alongside nested fields."""
        target = f"/{self._ads}/_validate/query"
        payload = self._store.engine.request("POST", target, _build_like_query(text), params={"rewrite": "true"})
        terms = re.findall(r"text:([^\s)]+)", payload["explanations"][0]["explanation"])
        return {"query": {"bool": {"should": [{"term": {"text": term}} for term in terms]}}}

    def _build_reranked_query(self, text, first_pass, window):
        [vector] = self._model.embed(" ".join(text.split()[:_EMBEDDED_WORDS]))
        script = {"source": _RERANK, "params": {"vector": encode_query_vector(vector)}}
        rescoring = {"score_mode": "multiply", "rescore_query": {"script_score": _MATCH_ALL | {"script": script}}}
        return first_pass(text) | {"rescore": {"window_size": window, "query": rescoring}}


def render_template(store, params):
    """Return the search body that the match template renders from `params`."""
    body = {"id": store.get_name("match"), "params": params}
    return store.engine.request("POST", "/_render/template", body)["template_output"]


def _build_like_query(text):
    return {"query": {"more_like_this": _LIKE_OPTIONS | {"like": text}}}


def _build_match_query(text):
    return {"query": {"match": {"text": text}}}
