"""The training text has sentences like these, but none of them."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.domain.records import Page
from indexer.encoders.minilm import MiniLMEncoder
from indexer.models.profiles.analysis import classify_tone, get_sentences, is_sensitive
from indexer.models.profiles.analyzer import analyze_pages
from indexer.models.profiles.classifiers import WEIGHTS_PATH, load_classifiers
from indexer.models.profiles.clause_selection import MAX_DECISIVE_WORDS
from indexer.models.profiles.ngrams import extract_ngrams, hash_ngram
from indexer.numeric.serialization import deserialize_arrays
from tests.support.sample import read_sample_rows

FERRY = "Twelve die as ferry sinks. Rescuers found the bodies of passengers who drowned, and many are still missing."
DERBY = "Striker shoots late winner in Essex derby. His deadly finish killed off the visitors in the dying minutes."


@pytest.fixture(scope="module")
def encoder():
    return MiniLMEncoder()


@pytest.fixture(params=["contextual", "embedding_only", "none"])
def optional_encoder(request, encoder):
    return {"contextual": encoder, "embedding_only": drop_hidden_states(encoder), "none": None}[request.param]


def drop_hidden_states(encoder):
    return SimpleNamespace(fingerprint=encoder.fingerprint, static=encoder.static)


def classify_sentences(text, encoder):
    page = Page(id="", text=text)
    return [sentence.stance for sentence in get_sentences(page, analyze_pages([page], encoder)[0])]


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        ("We need a new tent before June.", "intention"),
        ("I nearly bought a tent last year.", "neutral"),
        ("I am not planning to buy a canoe.", "neutral"),
        ("This toaster has never let me down.", "positive"),
        ("The toaster is not reliable.", "negative"),
        ("It looks smart, but the zip broke on the first night.", "negative"),
        ("The box was ugly, but the lamp is wonderful.", "positive"),
    ],
)
def test_analyze_pages_with_negation_tense_or_contrast_classifies_stance(text, stance, encoder):
    assert classify_sentences(text, encoder) == [stance]


def test_analyze_pages_with_any_encoder_detects_clear_complaint_and_tragedy(optional_encoder):
    assert classify_sentences("This blender is useless and the service was terrible.", optional_encoder) == ["negative"]
    pages = [Page(id="", text=text) for text in (FERRY, FERRY.partition(".")[0], DERBY)]
    assert list(map(is_sensitive, pages, analyze_pages(pages, optional_encoder), strict=True)) == [True, True, False]


def test_analyze_pages_on_long_page_finds_intention_within_budget(encoder):
    essays = [page["text"] for page in read_sample_rows("pages")[26:30]]
    intention = "I want to buy a new dishwasher."
    page = Page(id="", text="\n".join([*essays[:3], intention, essays[3]]))
    with mock.patch.object(encoder, "encode", wraps=encoder.encode) as encode:
        assert classify_tone(analyze_pages([page], encoder)[0]) == "intention"
    word_count = sum(len(passage.split()) for call in encode.call_args_list for passage in call.args[0])
    assert word_count <= MAX_DECISIVE_WORDS < len(page.text.split()) / 3


def test_analyze_pages_result_is_independent_of_batch(encoder):
    pages = [Page(id="", text=text) for text in (FERRY, "", "Das ist nicht mein Zelt und es war zu teuer", DERBY)]
    assert analyze_pages(pages, encoder) == [analyze_pages([page], encoder)[0] for page in pages]


def test_ngram_classifier_score_equals_normalized_sum_of_weights():
    classifier, clauses = load_classifiers().ngram_classifier, ["It isn't any good, sadly", "qqzx"]
    assert {"~any", "~good", "sadly", "any good"} <= set(extract_ngrams(clauses[0]))
    table = dict(zip(classifier.keys.tolist(), classifier.weights.astype(float), strict=True))
    expected = [
        sum(table.get(hash_ngram(ngram), 0) for ngram in ngrams) / len(ngrams) ** 0.5
        for ngrams in map(extract_ngrams, clauses)
    ]
    assert classifier.score(clauses) == pytest.approx(np.array([row + classifier.bias for row in expected]), abs=1e-4)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(), st.text())
def test_analyze_pages_with_arbitrary_text_returns_valid_analysis(title, text):
    page = Page(id="", title=title, text=text)
    analysis = analyze_pages([page], None)[0]
    assert 0 <= analysis.sensitivity <= 1
    assert all(sentence.text in f"{title}\n{text}" for sentence in get_sentences(page, analysis))


def test_is_sensitive_with_title_only_detects_tragedy(optional_encoder):
    sensitive = ["Twelve die as ferry sinks", "Six killed in coach crash", "Man dies after dog attack"]
    harmless = ["Rovers sink United", "My laptop died", "Killer deals on laptops"]
    pages = [Page(id="", title=title) for title in sensitive + harmless]
    assert (
        list(map(is_sensitive, pages, analyze_pages(pages, optional_encoder), strict=True)) == [True] * 3 + [False] * 3
    )


def test_analyze_pages_without_hidden_states_returns_ngram_analysis_with_vector(encoder):
    pages = [Page(id="", text=text) for text in (FERRY, "", DERBY)]
    actual = analyze_pages(pages, drop_hidden_states(encoder))
    assert [analysis.clauses for analysis in actual] == [analysis.clauses for analysis in analyze_pages(pages, None)]
    expected_vectors = [analysis.vector for analysis in analyze_pages(pages, encoder)]
    assert [analysis.vector for analysis in actual] == expected_vectors


def test_classifiers_to_bytes_reproduces_stored_array_names():
    names = deserialize_arrays(load_classifiers().to_bytes())[0]
    assert list(names) == list(deserialize_arrays(WEIGHTS_PATH.read_bytes())[0])
