from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from esplugin import Plugin
from esplugin.serving.options import RANKERS
from indexer.domain.errors import EngineError, InputError, NotFoundError
from tests.support.engines import delete_scripts, get_stored_scripts
from tests.support.sample import SAMPLE_DIRECTORY, build_ads, get_ad_ids, read_relevant_ids, read_sample_rows

TENT = {"id": "p", "title": "A wet night out", "text": "Our tent leaked on the first night of camping. We need a tent."}


def test_page_gets_relevant_ads_or_no_fill_reason(sample):
    judged = read_relevant_ids("page")
    decisions = {page["id"]: sample.match(page=page["id"]) for page in read_sample_rows("pages")}
    assert sum(bool(set(get_ad_ids(decisions[key])[:1]) & relevant) for key, relevant in judged.items()) >= 0.9 * len(
        judged
    )
    unjudged = [decision for key, decision in decisions.items() if key not in judged]
    assert unjudged
    assert all(not decision.ads and decision.reason for decision in unjudged)


def test_query_gets_relevant_ads_or_no_fill_reason(sample):
    judged = read_relevant_ids("query")
    decisions = list(sample.match_all(queries=SAMPLE_DIRECTORY / "queries.jsonl"))
    assert [decision.id for decision in decisions] == [query["id"] for query in read_sample_rows("queries")]
    is_relevant = [get_ad_ids(decision)[0] in judged.get(decision.id, ()) for decision in decisions if decision.ads]
    assert sum(is_relevant) >= max(0.8 * len(is_relevant), 0.6 * len(judged))
    assert sum(bool(decision.ads) for decision in decisions if decision.id not in judged) <= 1


@pytest.mark.parametrize("ranker", RANKERS)
def test_unindexed_page_matches_like_indexed_page(sample, ranker):
    options = {"size": 10, "floor": 0, "ranker": ranker}
    online_decisions = list(sample.match_all(pages=SAMPLE_DIRECTORY / "pages.jsonl", **options))
    assert online_decisions == [sample.match(page=page["id"], **options) for page in read_sample_rows("pages")]
    for ad in online_decisions[0].ads:
        assert 0 < ad.relevance <= 1
        assert ad.score == pytest.approx(ad.relevance * ad.bid, rel=1e-5)


def test_text_matches_like_its_page(sample):
    page = read_sample_rows("pages")[0]
    (as_page,) = sample.match_all(pages=[page | {"category": None}])  # A text has no category to agree with.
    assert sample.match(text=f"{page['title']}\n{page['text']}").ads == as_page.ads != []


def test_page_is_resolved_by_canonical_url(sample):
    page = read_sample_rows("pages")[0]
    tracked_url = page["url"].replace("fieldnotes", "FieldNotes") + "?utm_source=mail#comments"
    assert sample.match(page=tracked_url) == sample.match(page=page["id"])


@pytest.mark.parametrize("key", ["nowhere", "https://elsewhere.example/", "a/b?c#d", "..", "x" * 5000])
def test_unknown_page_raises_not_found(sample, key):
    with pytest.raises(NotFoundError, match="has no page with the id or URL"):
        sample.match(page=key)


def test_missing_index_error_names_command(plugin):
    with pytest.raises(NotFoundError, match="esplugin index ads"):
        plugin.match(query="tent")
    plugin.index("ads", build_ads(a="Tent"), vectors=False)
    with pytest.raises(NotFoundError, match="esplugin index pages"):
        plugin.match(page="p")


@pytest.mark.parametrize("vectors", [True, False])
def test_first_update_creates_matchable_ad_and_page(plugin, vectors):
    plugin.index("pages", [TENT], vectors=vectors, update=True)
    plugin.index("ads", build_ads(tent="Waterproof camping tent"), vectors=vectors, update=True)
    assert get_ad_ids(plugin.match(page="p")) == get_ad_ids(plugin.match(query="tents")) == ["tent"]
    assert plugin.match(text="The council met to discuss the budget for road repairs.").reason
    assert plugin.match(query="divorce lawyer").reason


@pytest.mark.parametrize("vectors", [True, False])
def test_word_in_every_ad_still_matches(plugin, vectors):
    plugin.index("ads", [{"id": str(n), "title": f"Leather shoes, model {n}"} for n in range(60)], vectors=vectors)
    for query in ("shoes", "leather shoes", "shoes of leather model"):
        assert len(plugin.match(query=query).ads) == 3
    page = "I polish my leather shoes, since good shoes last."
    assert len(plugin.match(text=page, floor=None if vectors else 0).ads) == 3


def test_ad_without_shared_word_matches_by_vector(plugin):
    plugin.index("ads", build_ads(sofa="Velvet sofa", hose="Garden hose", drill="Cordless drill"))
    assert get_ad_ids(plugin.match(query="couch")) == ["sofa"]


def test_compounds_and_units_match_with_or_without_separator(plugin):
    inventory = build_ads(washer="Quiet dishwasher", rack="Dish rack", drill="18-Volt drill", other="12-Volt drill")
    plugin.index("ads", inventory, vectors=False)
    assert "washer" in get_ad_ids(plugin.match(query="dish washer", floor=0))
    assert get_ad_ids(plugin.match(query="18volt drill"))[0] == "drill"


def test_non_english_text_matches_lexically(plugin):
    plugin.index(
        "ads", build_ads(ru="Палатка для похода", zh="防水帐篷", fr="Café moulu", hi="चाय पत्ती"), vectors=False
    )
    for key, text in {"ru": "Нужна палатка", "zh": "我想买帐篷", "fr": "un cafe", "hi": "मुझे चाय पसंद"}.items():
        assert get_ad_ids(plugin.match(text=text, floor=0)) == [key]


def test_very_long_text_matches(sample):
    page = next(page for page in read_sample_rows("pages") if page["id"] == "espresso-at-home")
    text = page["text"] * 500 + " ".join(f"word{n}" for n in range(5000))
    assert get_ad_ids(sample.match(text=text))[0] in read_relevant_ids("page")[page["id"]]


@pytest.mark.parametrize("text", ["", "   ", "?!", "the of and", "\ud83d"])
def test_input_without_content_words_gets_no_ads(sample, text):
    assert sample.match(query=text).reason
    assert sample.match(text=text).reason


@pytest.mark.parametrize("ranker", RANKERS)
def test_only_active_ads_within_schedule_are_served(plugin, ranker):
    past, future = (datetime.now(UTC) + timedelta(seconds=seconds) for seconds in (-2, 600))
    states = {
        "plain": {},
        "running": {"start": past, "end": future},
        "paused": {"status": "paused"},
        "ended": {"end": past},
        "unstarted": {"start": future},
    }
    plugin.index("ads", [{"id": key, "title": "Camping tent"} | state for key, state in states.items()], vectors=False)
    for request in ({"query": "tent"}, {"text": TENT["text"]}):
        assert set(get_ad_ids(plugin.match(**request, ranker=ranker, size=10, floor=0))) == {"plain", "running"}


def test_language_model_scores_every_matching_ad_above_zero(plugin):
    plugin.index("ads", build_ads(long="red shoes sale today", short="shoes"), vectors=False)
    assert get_ad_ids(plugin.match(query="shoes", ranker="lm")) == ["short", "long"]


def test_concurrent_matches_equal_sequential_matches(sample):
    texts = [query["text"] for query in read_sample_rows("queries")]
    with ThreadPoolExecutor(8) as executor:
        assert list(executor.map(lambda text: sample.match(query=text), texts)) == [
            sample.match(query=t) for t in texts
        ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": "a", "size": 0}, "size"),
        ({"query": "a", "size": 101}, "size"),
        ({"query": "a", "floor": float("nan")}, "floor"),
        ({"query": "a", "ranker": "best"}, "ranker"),
        ({"query": "a", "page": "b"}, "exactly one"),
        ({"page": 7}, "as a string"),
    ],
)
def test_invalid_argument_error_names_parameter(sample, options, message):
    with pytest.raises(InputError, match=message):
        sample.match(**options)


def test_serving_retains_templates_of_another_release(plugin, engine, engine_url, prefix):
    plugin.index("ads", build_ads(a="Tent"), vectors=False)
    plugin.index("pages", [TENT], vectors=False)
    path = f"/_scripts/{prefix}-match"
    source = "{{! esplugin 0123 }}\n" + engine.request("GET", path)["script"]["source"].partition("\n")[2]
    engine.request("PUT", path, {"script": {"lang": "mustache", "source": source}})
    with Plugin(engine_url, prefix=prefix) as server:
        server.warm()
        assert get_ad_ids(server.match(query="tent")) == get_ad_ids(server.match(page="p", floor=0)) == ["a"]
        assert server.explain("a", query="tent").outcome == "shown"
    assert engine.request("GET", path)["script"]["source"] == source


def test_missing_templates_error_names_install_command(plugin, engine, prefix):
    plugin.index("ads", build_ads(a="Tent"), vectors=False)
    delete_scripts(engine, prefix)
    queries = [{"id": "1", "text": "tent"}, {"id": "2", "text": "stove"}]
    for send_request in (
        lambda: plugin.match(query="tent"),
        lambda: plugin.match(text=TENT["text"]),
        lambda: list(plugin.match_all(queries=queries)),
        lambda: plugin.explain("a", query="tent"),
    ):
        with pytest.raises(EngineError, match="Run `esplugin install`"):
            send_request()
    assert not get_stored_scripts(engine, prefix)
