"""A reference implementation of the ranking formulas, independent of the Painless scripts.

Texts must be space-separated words with distinct stems, and no stop words.
"""

import json
import zlib
from collections import defaultdict
from itertools import pairwise

import msgspec
import numpy as np

from indexer.domain.records import Ad
from indexer.enrichment.candidate_fields import compute_content_key
from indexer.models.relevance.features import compute_features
from indexer.models.relevance.model import compute_relevance, load_weights
from indexer.models.relevance.query import parse_query
from indexer.models.relevance.signature import analyze_ad
from indexer.models.relevance.statistics import TermStatistics
from indexer.storage.definitions import load_definition
from tests.support import reference_rules

MU = 100
PLAIN_WEIGHTS = json.loads(load_definition("templates/defaults/plain-weights.json"))


def quantize_length(length):
    """Lucene keeps a field's length in one byte: 24 exact values, then four significant bits."""
    excess = int(length) - 24
    shift = max(0, excess.bit_length() - 4)
    return int(length) if excess < 0 else 24 + (excess >> shift << shift)


class Field:
    def __init__(self, texts, lengths=None):
        self._postings = defaultdict(list)
        for index, words in enumerate(texts):
            for word in words:
                self._postings[word].append(index)
        self.size = len(texts)
        self.token_count = sum(map(len, texts))
        self.lengths = np.array(lengths or [len(words) for words in texts])
        self.stored_lengths = np.array([quantize_length(length) for length in self.lengths])

    def get_term_frequencies(self, word):
        return np.bincount(np.array(self._postings[word], int), minlength=self.size).astype(float)

    def compute_normalized_idf(self, word):
        def compute_idf(df):
            return np.log(1 + (self.size - df + 0.5) / (df + 0.5))

        return compute_idf(np.count_nonzero(self.get_term_frequencies(word))) / compute_idf(1)

    def compute_saturation(self, word, k1, mean_length):
        tf = self.get_term_frequencies(word)
        return tf / (tf + k1 * (1 - 0.75 + 0.75 * self.stored_lengths / mean_length))


def get_ad_words(ad):
    keywords = [keyword.partition(" ** ")[0].strip('[]"') for keyword in ad.get("keywords", ())]
    return " ".join([ad["title"], ad.get("body", ""), *keywords]).split()


def build_bigrams(words):
    return [first + second for first, second in zip(words, words[1:], strict=False)]  # noqa: RUF007


def logistic(x):
    return 1 / (1 + np.exp(-x))


def split_text(text, length):
    return [text[start : start + length] for start in range(0, len(text), length)]


def decode_digits(digits):
    return sum((ord(digit) - 48) * 64**power for power, digit in enumerate(reversed(digits)))


def _compute_agreement(ad, params):
    ad_path, page_path = set(ad.get("category_path", ())), set(params.get("category_path", ()))
    confidence = ad.get("category_confidence", 1) * params.get("category_confidence", 1)
    return confidence * len(ad_path & page_path) / min(len(ad_path), len(page_path)) if ad_path and page_path else 0


def apply_lift(relevance, ad, params):
    """Return the personalized relevance. The ad's log2 `lifts` and the user's `weights` have one value per segment."""
    log2_lift = sum(weight * lift for weight, lift in zip(params.get("weights", ()), ad.get("lifts", ()), strict=False))
    odds = relevance / (1 - relevance) * 2**log2_lift
    return odds / (1 + odds)


class ReferenceScorer:
    """Each method named after a ranker returns every ad's relevance for `params`, or NaN for a non-candidate."""

    def __init__(self, ads):
        self.ads = ads
        self.text = Field([get_ad_words(ad) for ad in ads])

    def bm25(self, params):
        overlap = self._divide_by_query_norm(params, self._compute_bm25(params))
        return self._mask_non_matching(params, overlap / (overlap + 0.25))

    def tfidf(self, params):
        def compute_idf(df):
            return 1 + np.log((self.text.size + 1) / (df + 1))

        total = 0
        for word, weight in self._get_term_weights(params):
            tf = self.text.get_term_frequencies(word)
            total += (
                weight
                * compute_idf(np.count_nonzero(tf))
                / compute_idf(1)
                * np.sqrt(tf)
                / np.sqrt(self.text.stored_lengths)
            )
        overlap = self._divide_by_query_norm(params, total)
        return self._mask_non_matching(params, overlap / (overlap + 0.25))

    def lm(self, params):
        """Textbook query likelihood, including unmatched words, relative to the collection's model."""
        ratio = 0
        for word, weight in self._get_term_weights(params):
            tf = self.text.get_term_frequencies(word)
            background = (tf.sum() + 1) / (self.text.token_count + 1)
            ratio += weight * np.log((tf + MU * background) / (self.text.lengths + MU) / background)
        return self._mask_non_matching(
            params, logistic(ratio / sum(weight for _, weight in self._get_term_weights(params)))
        )

    def hybrid(self, params):
        return self.plain(params) if "query" in params else self.page(params)

    def page(self, params):
        """The default ranker for a page. A title must be one noun phrase, whose head is its last word."""
        weights = {
            decode_digits(entry[:5]): decode_digits(entry[5:]) / 4096
            for entry in split_text(params.get("term_weights", ""), 8)
        }
        deficits = {
            entry[1:9]: decode_digits(entry[9:]) / 4096 for entry in split_text(params.get("candidate_scores", ""), 12)
        }
        vector = [ord(character) - 80 for character in params.get("vector", "")]
        relevance = []
        for ad in self.ads:
            title, text = ad["title"].split(), get_ad_words(ad)
            length_norm = 0.25 + 0.75 * len(text) / params.get("mean_length", 30)
            overlap = (
                0 if weights else 6 * sum(weight for word, weight in self._get_term_weights(params) if word in text)
            )
            for word in set(text):
                frequency = text.count(word) + (word in title) + 6 * (word == title[-1])
                overlap += weights.get(zlib.crc32(word.encode()) >> 2, 0) * frequency / (frequency + length_norm)
            score = overlap - params.get("top_score", 3) if overlap else -np.inf
            if vector and "vector" in ad:
                similarity = params["vector_weight"] * np.dot(vector, np.rint(np.multiply(ad["vector"], 250)))
                score = similarity + overlap - params["top_score"]
            score = -deficits.get(compute_content_key(msgspec.convert(ad, Ad)), -score)
            confidence, agreement = params.get("confidence", 0.5), _compute_agreement(ad, params)
            probability = logistic(np.log(confidence / (1 - confidence)) + score + 0.4 * agreement)
            relevance.append(1 - (1 - probability) * (1 - 0.5 * agreement * params.get("thin", False)))
        return np.array(relevance)

    def plain(self, params):
        """The default ranker for a query without a `plan`. A title's head noun must be its last word."""
        words = params["query"].split()
        pairs, ngrams = build_bigrams(words), {*words, *map(" ".join, pairwise(words))}
        weights = PLAIN_WEIGHTS["phrase" if len(words) < 8 else "verbose"]
        relevance = []
        for ad in self.ads:
            title, text = ad["title"].split(), get_ad_words(ad)
            misspelled_count = 0 if "spelled" in params else len(ngrams & {*ad.get("misspellings", ())})
            pair_count = sum(pair in build_bigrams(title) for pair in pairs)
            title_count = max(sum(word in title for word in words) + misspelled_count, pair_count and pair_count + 1)
            text_count = max(sum(word in text for word in words) + misspelled_count, title_count)
            features = [
                title_count / len(words),
                text_count / len(words),
                pair_count / max(1, len(pairs)),
                min(1, title_count / len(title)),
                title[-1] in words,
                np.log(1 + len(words) - text_count),
                np.log(1 + len(words) - title_count),
                reference_rules.get_effective_bid(ad, params["query"])[1],
                len(words) == 1,
                1,
            ]
            relevance.append(logistic(np.dot(weights, features)) ** 1.5 if text_count else np.nan)
        return np.array(relevance)

    def planned(self, params, *, test_keywords=True):
        """The default ranker for a query with a `plan`, from the training code's features and no term statistics."""
        query = parse_query(params["query"], TermStatistics(), None)
        scale = 45 / np.abs(params["vector"]).max()
        query_vector = np.rint(np.multiply(params["vector"], scale)) / scale
        relevance = []
        for ad in self.ads:
            cosine = query_vector @ np.rint(np.multiply(ad["vector"], 250)) / 250 if "vector" in ad else 0
            has_keyword_match = test_keywords and reference_rules.get_effective_bid(ad, params["query"])[1]
            ad_terms = analyze_ad(msgspec.convert(ad, Ad))
            features = compute_features(query, ad_terms, cosine, has_keyword_match=has_keyword_match)
            relevance.append(compute_relevance(features, load_weights()["phrase"]))
        return np.array(relevance)

    def _get_term_weights(self, params):
        query_words = [(word, 1) for word in params.get("query", "").split()]
        return query_words + [(term["term"], term["weight"]) for term in params.get("terms", ())]

    def _compute_bm25(self, params):
        mean_length = self.text.lengths.mean()
        term_scores = [
            weight * self.text.compute_normalized_idf(word) * self.text.compute_saturation(word, 1.2, mean_length)
            for word, weight in self._get_term_weights(params)
        ]
        return np.sum(term_scores, axis=0)

    def _divide_by_query_norm(self, params, total):
        return total / np.sqrt(max(1, len(params.get("query", "").split())))

    def _mask_non_matching(self, params, relevance):
        return np.where(self.matches(params), relevance, np.nan)

    def matches(self, params):
        return np.any([self.text.get_term_frequencies(word) for word, _ in self._get_term_weights(params)], axis=0)
