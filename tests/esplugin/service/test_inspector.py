"""The inspector in Chromium, on a real service. Its content is compared with the results of the Python API."""

import re
from contextlib import contextmanager
from typing import get_args
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from esplugin import Plugin
from esplugin.serving.decision import NO_FILL_MESSAGES
from esplugin.serving.explanation import AdOutcome
from esplugin.serving.options import RANKERS
from indexer.models.profiles.cascade import Stage
from indexer.storage import events
from tests.support.browser import launch_chromium
from tests.support.publisher import MARKUP, MARKUP_AD, MARKUP_PAGE
from tests.support.server import Response, serve_http
from tests.support.service import TOKEN, run_service

TIMEOUT_MILLISECONDS = 120_000
TEXT = "My old coffee grinder is terrible and I hate it. I want to buy an espresso machine. It stands by the window."
VIEWS = [
    "match",
    "match?query=unicycle",
    f"match?{urlencode({'query': f'unicycle {MARKUP}', 'ranker': 'all'})}",
    f"match?{urlencode({'page': MARKUP_PAGE['id'], 'user': 'u1'})}",
    f"match?{urlencode({'page': MARKUP})}",
    "traffic?days=90",
    "categories",
    "segments",
    "spelling",
]
expect.set_options(timeout=TIMEOUT_MILLISECONDS)


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def service_url(browser, publisher, engine_url):
    with Plugin(engine_url, prefix=publisher.store.prefix) as plugin, run_service(plugin) as url:
        yield url


@contextmanager
def open_page(browser, url):
    """Yield a page, and assert that it raises no error, violates no security policy and contacts no other site."""
    errors = []
    with browser.new_context(base_url=url, color_scheme="light", reduced_motion="reduce") as context:
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        page.on("request", lambda request: request.url.startswith(f"{url}/") or errors.append(request.url))
        yield page
    assert errors == []


@pytest.fixture
def page(browser, service_url):
    with open_page(browser, service_url) as page:
        yield page


def open_view(page, view):
    page.goto(f"/#{view}")
    return wait_for_results(page)


def wait_for_results(page):
    expect(page.locator("[aria-busy]")).to_have_count(0)
    return page.locator("main > section:visible > .results")


def get_shown_titles(page):
    return wait_for_results(page).locator(".ad h2").all_inner_texts()


def get_titles(decision):
    assert decision.ads
    return [ad.title for ad in decision.ads]


def focus_with_tab_key(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}.")


def test_ad_card_shows_score_components(page, publisher):
    arguments = {"query": "coffee grinder", "user": "u1"}
    first = open_view(page, f"match?{urlencode(arguments)}").locator(".ad").first
    decision = publisher.match(**arguments)
    ad, explanation = decision.ads[0], publisher.explain(decision.ads[0].id, **arguments)
    assert get_shown_titles(page) == get_titles(decision)
    actual = [float(text) for text in first.locator("dd").all_inner_texts()]
    expected = [
        ad.relevance,
        ad.bid,
        ad.score,
        ad.second_price,
        explanation.overlap,
        explanation.similarity,
        explanation.relevance,
    ]
    assert actual == pytest.approx(expected, abs=0.0051)
    assert first.locator(".chip").all_inner_texts()[0] == "Keyword [coffee grinder]"
    assert f"× {explanation.lift:.2f}" in first.inner_text()


def test_spelling_correction_is_shown_and_can_be_disabled(page, publisher):
    results = open_view(page, "match?query=matress")
    assert results.locator(".correction ins").inner_text() == "mattress"
    assert get_shown_titles(page) == get_titles(publisher.match(query="mattress"))
    with page.expect_request(lambda request: request.url.endswith("/match")) as request_info:
        results.get_by_role("link", name="as typed").click()
    assert request_info.value.post_data_json["spelling"] is False
    assert wait_for_results(page).locator(".correction").count() == 0
    assert page.get_by_label("As typed").is_checked()


def test_pasted_text_is_marked_by_stance_and_omitted_from_url(page, publisher):
    open_view(page, "match")
    page.get_by_role("radio", name="Text").check()
    page.get_by_role("textbox", name="Text", exact=True).fill(TEXT)
    page.keyboard.press("Control+Enter")
    assert get_shown_titles(page) == get_titles(publisher.match(text=TEXT))
    [profile] = publisher.profile([{"id": "text", "text": TEXT}])
    marks = page.locator(".sentences mark").evaluate_all("marks => marks.map(m => [m.className, m.lastChild.data])")
    assert marks == [[sentence.stance, sentence.text] for sentence in profile.sentences if sentence.stance != "neutral"]
    assert {stance for stance, _ in marks} >= {"negative", "intention"}
    assert page.url.endswith("#match?text=")
    page.reload()
    assert get_shown_titles(page) == get_titles(publisher.match(text=TEXT))


def test_comparison_shows_each_ranker(page, publisher):
    open_view(page, "match?page=winter-bike-commute")
    page.get_by_label("Ranker").select_option("all")
    columns = [column.locator("li bdi").all_inner_texts() for column in wait_for_results(page).locator(".ranker").all()]
    assert columns == [get_titles(publisher.match(page="winter-bike-commute", ranker=ranker)) for ranker in RANKERS]


def test_explanation_shows_reason_and_winning_bid(page, publisher):
    results = open_view(page, "match?page=espresso-at-home&size=1")
    second = publisher.match(page="espresso-at-home", size=2).ads[1]
    assert second.title in results.locator(".explanation summary bdi").all_inner_texts()
    page.get_by_label("Ad id").fill(second.id)
    page.keyboard.press("Enter")
    explanation, explanation_element = (
        publisher.explain(second.id, page="espresso-at-home", size=1),
        wait_for_results(page).locator(".explanation").first,
    )
    assert explanation.summary in explanation_element.inner_text()
    assert float(explanation_element.locator("strong").inner_text()) == explanation.winning_bid
    page.get_by_label("Ad id").fill("nothing")
    page.keyboard.press("Enter")
    expect(results.locator(".explanations").get_by_role("alert")).to_contain_text("has no ad with the id 'nothing'")


def test_options_are_sent_and_logging_is_disabled(page):
    bodies = []
    page.on("request", lambda request: request.url.endswith("/match") and bodies.append(request.post_data_json))
    open_view(
        page, "match?" + urlencode({"query": "tent", "floor": 0, "context": "location=UK, location = IE,age=a=b"})
    )
    assert (bodies[0]["floor"], bodies[0]["context"]) == (0, {"location": ["UK", "IE"], "age": ["a=b"]})
    assert {body["log"] for body in bodies} == {False}
    assert "as name=value" in open_view(page, "match?query=tent&filters=red").get_by_role("alert").inner_text()


def test_new_request_cancels_pending_request(page, publisher):
    open_view(page, "match")
    page.route("**/match", lambda route: route.request.post_data_json["query"] == "tent" or route.continue_())
    with page.expect_request("**/match"):
        page.goto("/#match?query=tent")
    with page.expect_event("requestfailed") as cancelled:
        page.goto("/#match?query=dog+bed")
    assert cancelled.value.post_data_json["query"] == "tent"
    assert get_shown_titles(page) == get_titles(publisher.match(query="dog bed"))
    assert page.get_by_role("alert").count() == 0


def test_markup_is_escaped_and_layout_fits_narrow_viewport(page):
    page.set_viewport_size({"width": 360, "height": 700})
    views_with_markup = []
    for view in VIEWS:
        results = open_view(page, view)
        results.locator("details").evaluate_all("nodes => nodes.forEach(node => node.open = true)")
        assert results.locator("img, script, b:not(.bar b)").count() == 0, view
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        if MARKUP in results.inner_text():
            views_with_markup.append(view)
    assert views_with_markup == [VIEWS[1], *VIEWS[3:7]]
    assert MARKUP_AD["title"] in open_view(page, VIEWS[2]).inner_text()  # The comparison shows only titles.
    assert MARKUP_AD["body"] in open_view(page, "match?query=unicycle").inner_text()


def test_inspector_is_keyboard_accessible(page, publisher):
    open_view(page, "match")
    page.keyboard.type("dog bed\n")
    assert get_shown_titles(page) == get_titles(publisher.match(query="dog bed"))
    focus_with_tab_key(page, page.get_by_role("link", name="Segments"))
    page.keyboard.press("Enter")
    expect(page.locator(".segment").first).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("espresso")
    link = page.locator(".segment:visible").get_by_role("link").first
    query = link.inner_text()
    focus_with_tab_key(page, link)
    page.keyboard.press("Enter")
    textbox = page.get_by_role("textbox", name="Query")
    expect(textbox).to_be_focused()
    assert textbox.input_value() == query
    assert get_shown_titles(page) == get_titles(
        publisher.match(query=query, user=page.get_by_label("User").input_value())
    )
    page.go_back()
    page.go_back()
    expect(textbox).to_have_value("dog bed")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Tab")
    page.keyboard.type("friday-pizza\n")
    assert get_shown_titles(page) == get_titles(publisher.match(page="friday-pizza"))


def test_traffic_tab_shows_rates_and_unfilled_queries(page):
    results = open_view(page, "traffic")
    assert results.locator(".figures dt + dd").all_inner_texts() == ["8", "37.5%", "40.00%", "0.75"]
    assert results.locator(".plot span").count() == 2 * 14
    page.get_by_role("radio", name="30 days").check()
    expect(results.locator(".figures dt + dd").first).to_have_text("9")
    page.get_by_role("link", name="wedding dress").click()
    expect(page.get_by_role("heading", name="No ad is relevant enough")).to_be_visible()


def test_tabs_list_categories_segments_and_misspellings(page, publisher):
    overview = publisher.overview()
    names = open_view(page, "categories").locator("summary bdi")
    assert names.all_inner_texts() == [category.name for category in overview.categories]
    page.get_by_label("Find a category").fill("COFF")
    assert names.filter(visible=True).all_inner_texts() == ["coffee"]
    assert open_view(page, "segments").locator("h2").all_inner_texts() == [
        segment.label for segment in publisher.segments()
    ]
    results = open_view(page, "spelling")
    assert results.locator("td a").all_inner_texts() == [typo.query for typo in overview.misspellings]
    page.get_by_label("Query to spell").fill("travel insurence")
    expect(results.locator(".spelled")).to_have_text("travel insurance")


def test_every_reason_outcome_and_stage_has_label(page):
    open_view(page, "spelling")
    for module, name, keys in (
        ("reasons", "REASONS", NO_FILL_MESSAGES),
        ("explanations", "OUTCOMES", get_args(AdOutcome)),
        ("page-analysis", "STAGES", get_args(Stage)),
    ):
        assert page.evaluate(f"import('/inspector/{module}.js').then(m => Object.keys(m.{name}))") == [*keys]


def compute_contrast(*colours):
    """Return the contrast ratio of two colours, as defined by WCAG 2."""

    def compute_luminance(colour):
        channels = [int(channel) / 255 for channel in re.findall(r"\d+", colour)]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(compute_luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


COLOUR_PAIRS_SCRIPT = """() => [...document.querySelectorAll("body *")]
    .filter((element) => element.checkVisibility() && [...element.childNodes].some((node) => node.data?.trim()))
    .map((element) => {
        let ancestor = element;
        while (getComputedStyle(ancestor).backgroundColor.startsWith("rgba")) ancestor = ancestor.parentElement;
        return [getComputedStyle(element).color, getComputedStyle(ancestor).backgroundColor];
    })"""


def test_themes_meet_contrast_ratio_and_selection_persists(page):
    open_view(page, f"match?{urlencode({'text': TEXT, 'user': 'u1'})}")
    light = {*map(tuple, page.evaluate(COLOUR_PAIRS_SCRIPT))}
    page.get_by_role("button", name="Dark theme").click()
    page.reload()
    wait_for_results(page)
    dark = {*map(tuple, page.evaluate(COLOUR_PAIRS_SCRIPT))}
    assert not light & dark
    assert [pair for pair in light | dark if compute_contrast(*pair) < 4.5] == []


def test_empty_tabs_show_command_to_run(browser, plugin):
    with run_service(plugin) as url, open_page(browser, url) as page:
        for tab, command in (
            ("match", "index ads"),
            *((learner, f"learn {learner}") for learner in ("categories", "segments", "spelling")),
        ):
            assert re.fullmatch(
                f"esplugin {command}.* --prefix {plugin.store.prefix}", open_view(page, tab).locator("pre").inner_text()
            )
        assert f"curl {url}/match" in open_view(page, "traffic").inner_text()
        assert "esplugin index ads" in open_view(page, "match?query=tent").get_by_role("alert").inner_text()
    assert plugin.store.count_documents(plugin.store.get_name(events.INDEX_SUFFIX)) == 0


def test_token_is_prompted_for_and_can_be_cleared(browser, shop_plugin):
    with run_service(shop_plugin, token=TOKEN) as url, open_page(browser, url) as page:
        page.goto("/#match?query=hiking+tent")
        textbox = page.get_by_role("textbox", name="Token")
        expect(textbox).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_role("alert")).to_have_text("That isn't the service's token.")
        page.keyboard.type(f"{TOKEN}\n")
        assert get_shown_titles(page) == ["Light hiking tent"]
        expect(page.get_by_role("textbox", name="Query")).to_be_focused()
        page.reload()
        assert get_shown_titles(page) == ["Light hiking tent"]
        assert TOKEN not in page.url + page.evaluate("JSON.stringify(localStorage) + document.cookie")
        page.get_by_role("button", name="Forget token").click()
        expect(textbox).to_be_visible()


def test_error_is_shown_when_engine_is_unavailable(browser):
    with (
        serve_http(lambda request: Response(500)) as failing_url,
        Plugin(failing_url) as plugin,
        run_service(plugin) as url,
        open_page(browser, url) as page,
    ):
        assert "The engine didn't answer" in open_view(page, "match?query=tent").inner_text()
        expect(page.locator("#health")).to_have_text("Engine unavailable")
        assert "answered 500" in open_view(page, "traffic").get_by_role("alert").inner_text()


def test_docs_page_lists_routes_and_fields_within_security_policy(browser, url):
    with open_page(browser, url) as page:
        page.goto("/docs")
        page.get_by_text("Match ads to a query, a page or a text").click()
        expect(page.locator(".opblock-body")).to_contain_text("per_advertiser")
        assert page.locator(".opblock").count() == len(page.request.get("/openapi.json").json()["paths"])
