import random
from itertools import permutations

import numpy as np
import pytest

from indexer.domain.records import Link, Page
from indexer.models.categories.hashing import count_words
from indexer.models.categories.links import build_damped_graphs, build_paper_graphs
from indexer.models.categories.page_resolver import PageResolver
from indexer.models.categories.paper_methods import compute_link_statistics
from indexer.models.categories.virtual_documents import build_anchor_sentences, build_local_text, select_neighbours
from tests.support.synthetic_site import build_clicks, build_corpus


def build_click(user, query, item):
    return {"user": user, "query": query, "item": item, "action": "click"}


@pytest.mark.parametrize(
    ("reference", "expected_index"),
    [
        ("one", 0),
        ("twin", 0),
        ("HTTPS://A.Example/tea/?utm_source=x#top", 0),
        ("https://a.example/pots/../tea/index.html", 0),
        ("//www.a.example/tea", 0),
        ("a.example/tea", 0),
        ("/tea/#top", 0),
        ("/about", -1),
        ("https://b.example/about", 3),
        ("https://a.example/Tea/", -1),
        ("https://a.example/tea/?page=2", -1),
        ("", -1),
    ],
)
def test_resolver_maps_url_variants_to_same_page(reference, expected_index):
    urls = ["https://a.example/tea/"] * 2 + ["https://a.example/about", "https://b.example/about"]
    assert PageResolver(["one", "twin", "a", "b"], urls).resolve_all([reference]).tolist() == [expected_index]


@pytest.mark.parametrize("seed", range(3))
def test_paper_graphs_match_brute_force_definitions(seed):
    rng, ids = random.Random(seed), [str(n) for n in range(12)]
    pages = [Page(id=page_id, links=tuple(map(Link, rng.sample(ids, 2)))) for page_id in ids]
    rows = [(rng.choice("uvw"), rng.choice(["tea", "TEA ", "pots", "cups"]), rng.choice(ids)) for _ in range(30)]
    searches = {(user, query.lower().strip(), int(item)) for user, query, item in rows}
    expected = {name: np.zeros((12, 12)) for name in ("LI1", "LI2", "LE1", "LE2", "LE3")}
    for name, members in ("LI1", searches), ("LI2", {search[1:] for search in searches}):
        for first, second in permutations(members, 2):
            expected[name][first[-1], second[-1]] += first[:-1] == second[:-1]
    for source, target in (
        (int(page.id), int(link.url)) for page in pages for link in page.links if link.url != page.id
    ):
        expected["LE1"][target, source] = expected["LE2"][source, target] = 1
        expected["LE3"][target, source] = expected["LE3"][source, target] = 1

    corpus, labels = build_corpus(pages, [build_click(*row) for row in rows]), np.arange(12) % 2
    for name, graph in build_paper_graphs(corpus).items():
        assert graph.sum_neighbours(np.eye(12, dtype=np.float32)).tolist() == expected[name].tolist()
    for actual in compute_link_statistics(corpus, labels):
        pairs = expected[actual.links]
        assert (actual.count, actual.coverage) == (pairs.sum(), pairs.any(axis=1).mean())
        assert actual.consistency == pytest.approx(pairs[labels[:, None] == labels].sum() / pairs.sum())


def test_damped_graphs_downweight_menus_and_hub_queries():
    pages = [Page(id=str(n), links=(Link("0"), Link("2")) if n == 1 else (Link("0"),)) for n in range(200)]
    events = [build_click("u", "news", page.id) for page in pages] + [
        build_click("u", "green tea", item) for item in "12"
    ]
    graphs, identity = build_damped_graphs(build_corpus(pages, events)), np.eye(200, dtype=np.float32)
    by_link, by_query = (graphs[name].sum_neighbours(identity)[1] for name in ("links out", "same query"))
    assert by_link[2] > 100 * by_link[0] > 0
    assert by_query[2] > 100 * by_query[3:].sum() > 0


def test_clicks_in_any_order_are_deduplicated_and_encoded():
    events = [build_click("ann@example.org", "tea", "1"), build_click(None, " ", "2"), build_click("bob", "tea", None)]
    clicks = build_clicks([*events, events[0], events[0] | {"item": "3", "action": "impression"}])
    for actual in clicks, build_clicks(events[::-1]):
        assert (actual.rows.tolist(), actual.queries, actual.items) == ([[-1, -1, 1], [0, 0, 0]], ["tea"], ["1", "2"])


def test_virtual_documents_contain_terms_defined_by_paper():
    pages = [
        Page(id="a", text="Pots are made of clay. Green tea is grassy. Tea is hot."),
        Page(id="b", text="Buy kettles here today.", links=(Link("a", "kettles"), Link("c", "more", "more on cups"))),
        Page(id="c"),
    ]
    corpus, rows = build_corpus(pages, [build_click("u", "green tea", item) for item in "ac"]), np.arange(3)

    def has_exact_terms(field, documents, text):
        actual = corpus.vocabularies[field].transform(count_words([text]))
        return documents.indices.size == actual.indices.size and set(documents.indices) == set(actual.indices)

    assert has_exact_terms("anchors", corpus.documents["anchors"][[0]], "kettles")
    assert has_exact_terms("contexts", corpus.documents["contexts"][[0]], pages[1].text)
    assert has_exact_terms("contexts", corpus.documents["contexts"][[2]], "more on cups")
    neighbours = select_neighbours(build_paper_graphs(corpus)["LI2"], rows)
    assert has_exact_terms("text", build_local_text(corpus, neighbours, 3)[[2]], pages[0].text)
    anchor_sentences = build_anchor_sentences([(pages, [])], neighbours.rename({"group": "query"}), corpus.queries, 3)
    assert np.diff(anchor_sentences.indptr).tolist() == [0, 0, len(["green", "tea", "is", "grassy"])]
