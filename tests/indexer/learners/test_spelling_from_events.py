"""End to end: searches are sent to the service, and spelling is learned from the events index."""

import json

from tests.support.service import TOKEN, ServiceClient, run_service

ADS = [{"id": "tent", "title": "Cheap tent"}, {"id": "hose", "title": "Marlowe garden hose"}]
PRIVATE_QUERY, SIMILAR_QUERY = "ottoline brackenbury", "ottoline brackenbery"
TYPO_OF_AD_WORD = "marllowe"


def get_published_text(plugin):
    """Return all text that spelling shows to others, for a query that resembles the private one."""
    result = plugin.spell(SIMILAR_QUERY)
    candidates = [result.suggestion, *(candidate.text for candidate in result.runners_up)]
    return json.dumps([candidates, [*plugin.export("queries")], [*plugin.export("ads")]])


def test_one_caller_teaches_nothing_and_three_users_do(plugin):
    plugin.index("ads", ADS, vectors=False)
    repeated_queries = [PRIVATE_QUERY, TYPO_OF_AD_WORD, "cheap tint"]
    with run_service(plugin, token=TOKEN) as url:
        anonymous = ServiceClient(url)
        for query in repeated_queries * 5 + [f"{number} cheap tint" for number in range(100)]:
            anonymous.post("/match", query=query)
    plugin.learn("spelling")
    assert plugin.spell("cheap tent").suggestion == "cheap tent"
    published_text = get_published_text(plugin)
    assert not any(word in published_text for word in ("brackenbury", TYPO_OF_AD_WORD, "tint"))

    with run_service(plugin, token=TOKEN) as url:
        for user in "abc":
            for query in repeated_queries:
                ServiceClient(url, TOKEN).post("/match", query=query, user=user)
    plugin.learn("spelling")
    assert {query["id"]: query["count"] for query in plugin.export("queries")} == dict.fromkeys(repeated_queries, 4)
    assert plugin.spell(SIMILAR_QUERY).suggestion == PRIVATE_QUERY
    assert TYPO_OF_AD_WORD in next(ad for ad in plugin.export("ads") if ad["id"] == "hose")["misspellings"]
