"""Fits the calibration of page relevance, and writes its weights into the package.

usage: python -m training.page_relevance PRODUCTS.jsonl.gz

Each labelled page is ranked against inventories of several sizes, with and without the ads of its subject. PRODUCTS
supplies unrelated ads for the large inventories. The first pass is simulated by the initial scores.
"""

import argparse
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from indexer.domain.records import Ad
from indexer.encoders.static import StaticEncoder
from indexer.enrichment.neighbour_search import NEIGHBOUR_COUNT
from indexer.models.profiles.calibration import CALIBRATION_PATH, Calibration, Calibrations, load_calibrations
from indexer.models.profiles.feedback import NeighbourRanker, Ranking
from indexer.models.profiles.neighbours import Neighbour, NeighbourMatrix
from indexer.models.profiles.site_statistics import SiteStatistics
from indexer.models.profiles.term_weights import apply_idf
from indexer.models.profiles.topic import TopicBuilder, fit_site_statistics
from indexer.models.relevance.signature import AdTerms, analyze_ad
from indexer.models.relevance.statistics import TermStatistics
from indexer.numeric.vectors import quantize_vector
from training.topic_sensitivity import read_rows

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "esplugin" / "sample"
PAGES_PATH = Path(__file__).with_name("text") / "page-relevance.tsv"
SUBJECT_SIZE = 8
"""The sample lists its ads in groups of this size, one per subject."""
HOUSEHOLD_SUBJECTS = frozenset({0, 1, 4, 6, 7, 8, 9, 11, 13})
"""PRODUCTS has unlabelled ads of these subjects, so their pages are not ranked against it."""
INVENTORY_SHAPES = ((3, 0), (3, 0), (20, 0), (60, 0), (120, 0), (120, 800), (120, 8_000))
"""The numbers of sample ads and of PRODUCTS."""
FEATURES = {
    True: ("cosine", "discount", "background_cosine", "overlap", "log_term_count", "log_ad_count"),
    False: ("overlap", "log_term_count", "log_ad_count"),
}
"""With vectors, and without."""
PADDING_SENTENCE_COUNTS = (0, 2, 4, 6)
"""Real pages digress, so each example is followed by one of these numbers of sentences on no ad's subject."""
REGULARIZATION = 0.01


@dataclass(frozen=True)
class Example:
    """A ranking, and whether each of its neighbours is relevant."""

    ranking: Ranking
    labels: list[bool]
    is_on_subject: bool
    """Whether the best ad is of the page's subject."""


def load_pages() -> list[tuple[str, set[str]]]:
    """Return the text and the relevant ad ids of each labelled page."""
    rows = (line.split("\t") for line in PAGES_PATH.read_text(encoding="utf-8").splitlines())
    pages = [(text, set(ad_ids.split())) for ad_ids, text in rows]
    judgments = [line.split() for line in (SAMPLE_DIRECTORY / "page-judgments.txt").read_text().splitlines()]
    for page in map(json.loads, (SAMPLE_DIRECTORY / "pages.jsonl").read_text(encoding="utf-8").splitlines()[:30]):
        relevant_ids = {ad_id for page_id, _, ad_id, grade in judgments if page_id == page["id"] and int(grade)}
        pages.append((f"{page['title']}\n{page['text']}", relevant_ids))
    return pages


def analyze_ads(rows: Sequence[dict[str, str]], encoder: StaticEncoder) -> list[tuple[Neighbour, AdTerms]]:
    """Return each ad as the first pass would, with its id as the key."""
    ads = [Ad(id=row["id"], title=row["title"], body=row.get("body", "")) for row in rows]
    vectors = quantize_vector(encoder.embed_ads([ad.title for ad in ads], [ad.body for ad in ads]))
    return [
        (Neighbour(ad.id, ad.title, "", terms.encode_signature(), vector.tobytes()), terms)
        for ad, terms, vector in zip(ads, map(analyze_ad, ads), vectors, strict=True)
    ]


def generate_examples(products_path: Path, encoder: StaticEncoder, *, with_vectors: bool) -> Iterator[Example]:
    """Yield two examples for each page and inventory: with a relevant ad, and with no ad of its subject."""
    rng = random.Random(0)
    sample_rows = [*map(json.loads, (SAMPLE_DIRECTORY / "ads.jsonl").read_text(encoding="utf-8").splitlines())]
    sample, products = analyze_ads(sample_rows, encoder), analyze_ads(read_rows(products_path)[:8_000], encoder)
    subjects = {row["id"]: index // SUBJECT_SIZE for index, row in enumerate(sample_rows)}
    mean_vector = NeighbourMatrix([ad for ad, _ in sample], 30).vectors.mean(axis=0).tolist()
    pages = load_pages()
    texts = [text for text, _ in pages]
    sites = [SiteStatistics(), fit_site_statistics(texts, texts, encoder)]
    padding = [
        sentence
        for text, relevant_ids in pages
        if not relevant_ids and "\n" not in text
        for sentence in text.split(". ")
    ]
    for sample_count, product_count in INVENTORY_SHAPES:
        distractors = products[:product_count]
        matrix = NeighbourMatrix([ad for ad, _ in distractors], 30) if distractors else None
        large_statistics = TermStatistics.from_ads(terms for _, terms in sample + distractors)
        for text, relevant_ids in pages:
            page_subjects = {subjects[ad_id] for ad_id in relevant_ids}
            if distractors and page_subjects & HOUSEHOLD_SUBJECTS:
                continue
            padded = ". ".join([text, *rng.sample(padding, rng.choice(PADDING_SENTENCE_COUNTS))])
            site, drawn = rng.choice(sites), rng.sample(sample, sample_count)
            inventories = [[pair for pair in drawn if subjects[pair[0].key] not in page_subjects]]
            if relevant_ids:
                required = rng.choice([pair for pair in sample if pair[0].key in relevant_ids])
                inventories.append([required, *(pair for pair in drawn if pair is not required)])
            for inventory in inventories:
                statistics = large_statistics if distractors else TermStatistics.from_ads(pair[1] for pair in inventory)
                topic = TopicBuilder(encoder if with_vectors else None, site, statistics).build_topic(padded)
                neighbours = [ad for ad, _ in inventory]
                if matrix:
                    overlaps = matrix.compute_overlaps(apply_idf(topic.terms, statistics))
                    order = np.argsort(-matrix.compute_cosines(topic.vector) - 2 * overlaps)[:NEIGHBOUR_COUNT]
                    neighbours += [distractors[row][0] for row in order]
                ranking = NeighbourRanker(replace(statistics, mean_vector=mean_vector)).rank(topic, neighbours)
                if ranking.neighbours and (with_vectors or ranking.features["overlap"]):
                    labels = [ad.key in relevant_ids for ad in ranking.neighbours]
                    yield Example(ranking, labels, subjects.get(ranking.neighbours[0].key) in page_subjects)


def fit_calibration(examples: Sequence[Example], names: Sequence[str], previous_slope: float) -> Calibration:
    """Fit the confidence to the best ads, and then the slope to the other ads of the pages that have a relevant one."""
    features = [[example.ranking.features[name] for name in names] for example in examples]
    model = LogisticRegression(alpha=REGULARIZATION, class_weight="balanced", max_iter=1_000)
    model.fit(features, [example.is_on_subject for example in examples])
    weights = {name: round(float(weight), 3) for name, weight in zip(names, model.coef_[0], strict=True)}
    calibration = Calibration(weights, round(float(model.intercept_[0]), 3), previous_slope)
    pairs = [
        (logit(calibration.compute_confidence(example.ranking.features)), score - example.ranking.top_score, label)
        for example in examples
        if example.is_on_subject
        for score, label in zip(example.ranking.scores, example.labels, strict=True)
    ]
    offsets, differences, labels = np.array(pairs).T

    def compute_log_loss(slope: float) -> float:
        probabilities = expit(offsets + slope * differences / previous_slope)
        return float(-np.log(np.where(labels, probabilities, 1 - probabilities) + 1e-9).mean())

    slope = minimize_scalar(compute_log_loss, bounds=(0.5, 20)).x
    return replace(calibration, slope=round(float(slope), 2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "products", type=Path, help="household products with id, title and body; see training/README.md"
    )
    path, static_encoder = parser.parse_args().products, StaticEncoder()
    calibrations = [
        fit_calibration([*generate_examples(path, static_encoder, with_vectors=flag)], FEATURES[flag], previous.slope)
        for flag, previous in zip((True, False), msgspec.structs.astuple(load_calibrations()), strict=True)
    ]
    CALIBRATION_PATH.write_bytes(msgspec.json.format(msgspec.json.encode(Calibrations(*calibrations))) + b"\n")
