import random

import numpy as np
import pytest
from msgspec.structs import replace

from indexer.domain.errors import InputError
from indexer.domain.records import Link, Page
from indexer.models.categories.imputation import impute_vectors
from indexer.models.categories.model import CategoryModel
from indexer.models.categories.training import validate_problem_size
from tests.support.synthetic_site import CATEGORIES, build_corpus, generate_site, get_true_category, train_on_site


def predict_after_round_trip(model, pages):
    return CategoryModel.from_bytes(model.to_bytes("")).predict_pages(pages, [None] * len(pages))


def compute_accuracy(model, pages):
    pages = [page for page in pages if not page.category]
    return np.mean(
        [
            prediction.category == get_true_category(page.id)
            for page, prediction in zip(pages, predict_after_round_trip(model, pages), strict=True)
        ]
    )


@pytest.mark.parametrize("signal", ["text", "links", "cross_links", "anchors", "queries", "users"])
def test_training_with_single_signal_is_accurate(signal):
    pages, events = generate_site(signal)
    assert compute_accuracy(train_on_site(pages, events).model, pages) > 0.9


def test_training_with_random_labels_does_not_leak_them():
    """Random labels can be predicted only through leakage."""
    rng, (pages, events) = random.Random(1), generate_site("text", "links", "queries", "users", size=300)
    pages = [
        replace(page, category=rng.choice(CATEGORIES) if index < 240 else None) for index, page in enumerate(pages)
    ]
    result = train_on_site(pages, events)
    assert result.accuracy < 0.5
    assert np.mean([prediction.confidence for prediction in predict_after_round_trip(result.model, pages[240:])]) < 0.6


def test_training_with_one_label_per_category_is_accurate():
    pages, events = generate_site("text", "links", labelled=3)
    result = train_on_site(pages, events)
    assert result.accuracy is None
    assert compute_accuracy(result.model, pages) > 0.9


@pytest.mark.parametrize("labelled", [0, 2])
def test_training_with_taxonomy_predicts_unlabelled_categories(labelled):
    pages, _ = generate_site("text", labelled=labelled)
    pages = [
        replace(page, title=get_true_category(page.id)) if index % 4 == 3 else page for index, page in enumerate(pages)
    ]
    model = train_on_site(pages, taxonomy=[*CATEGORIES, "Astronomy", "Home > cooking" if labelled else "Law"]).model
    assert len(model.categories) == (4 if labelled else 5)
    assert compute_accuracy(model, pages) > 0.9


def test_training_with_unmatched_taxonomy_raises_input_error():
    with pytest.raises(InputError, match="Label a few pages"):
        train_on_site(generate_site("links", labelled=0)[0], taxonomy=CATEGORIES)


def test_predict_pages_without_features_returns_largest_category():
    pages = [
        Page(id=page_id, category=category)
        for page_id, category in zip("abcde", ["x", "y", "y", "y", None], strict=True)
    ]
    assert predict_after_round_trip(train_on_site(pages).model, pages)[-1].category == "y"


def test_predict_pages_with_changed_or_new_page_uses_content():
    pages, _ = generate_site("text")
    test_pages = [pages[99], replace(pages[99], text="a loan from the bank"), Page(id="new", text="helmet and saddle")]
    result = [
        (prediction.category, prediction.source)
        for prediction in predict_after_round_trip(train_on_site(pages).model, test_pages)
    ]
    assert result == [("Cooking", "learned"), ("Finance", "content"), ("Cycling", "content")]


def test_predict_pages_with_same_url_returns_same_label():
    pages, _ = generate_site("text")
    duplicates = [
        Page(id="x", url="https://A.example/a#b", text="oven"),
        Page(id="y", url="https://a.example/a?gclid=1", category="Finance"),
    ]
    assert predict_after_round_trip(train_on_site([*pages, *duplicates]).model, duplicates)[0].category == "Finance"


@pytest.mark.parametrize("signals", [("text", "queries"), ("queries",)])
def test_predict_ads_uses_text_clicks_and_landing_page(signals):
    pages, events = generate_site(*signals)
    events += [event | {"item": "sale"} for event in events if get_true_category(event["item"]) == "Finance"][:10]
    ads = [Page(id="a", text="helmet saddle"), Page(id="sale"), Page(id="b", url="p000"), Page(id="c", text="zzz")]
    result = train_on_site(pages, events).model.predict_ads(ads, [None] * 4)
    assert [prediction and (prediction.category, prediction.source) for prediction in result] == [
        ("Cycling", "content"),
        ("Finance", "clicks"),
        ("Cooking", "clicks"),
        None,
    ]


def test_impute_vectors_embeds_queries_only_for_pages_without_text():
    pages = [Page(id="a", url="https://www.tea.example/"), Page(id="b", text="pots", links=(Link("c"),)), Page(id="c")]
    rows = [("u", "cups", "a"), ("u", "green", "a"), ("v", "green", "a"), ("u", "clay", "b")]
    events = [{"user": user, "query": query, "item": item, "action": "click"} for user, query, item in rows]
    embedded_texts = []
    corpus = impute_vectors(build_corpus(pages, events), lambda texts: embedded_texts.extend(texts) or 1)
    assert embedded_texts == ["tea.example green cups"]
    assert corpus.vectors.any(axis=1).tolist() == [True, False, False]


def test_validate_problem_size_over_limit_raises_input_error():
    with pytest.raises(InputError, match="1,000,000 pages in 201 categories"):
        validate_problem_size(1_000_000, 201)
