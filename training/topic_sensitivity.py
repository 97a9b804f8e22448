"""Fits the classifier of sensitivity by a page's static vector, and writes its weights into the package.

usage: python -m training.topic_sensitivity REVIEWS.jsonl.gz NEWS.jsonl.gz
"""

import argparse
import gzip
import json
from itertools import batched
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from indexer.encoders.static import StaticEncoder
from indexer.models.profiles.classifiers import TOPIC_WEIGHTS_PATH
from indexer.models.profiles.topic import TopicBuilder
from indexer.numeric.serialization import serialize_arrays
from indexer.text.languages import ENGLISH, get_word_frequencies
from training.examples import load_labelled_pages

SENSITIVE_SECTIONS = ("armed conflicts", "disasters")
HARMLESS_SECTIONS = ("business", "sports", "science", "arts", "politics")
NEWS_WEIGHT = 0.15
"""The news items outnumber the other examples, and their labels follow the section rather than the text."""
SENTENCES_PER_REVIEW = 5
WORD_COUNT = 24_000
REGULARIZATION = 0.1


def read_rows(path: Path) -> list[dict[str, str]]:
    """Return the objects of a gzipped JSON Lines file."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [*map(json.loads, file)]


def fit_weights(reviews_path: Path, news_path: Path) -> dict[str, np.ndarray]:
    """Return the fields of a `LinearClassifier`."""
    words = [word for word in get_word_frequencies(ENGLISH) if word.isalpha()][:WORD_COUNT]
    examples = [(page.text, page.sensitive, 1.0) for page in load_labelled_pages(words)]
    reviews = batched((row["text"] for row in read_rows(reviews_path)), SENTENCES_PER_REVIEW)
    examples += [(" ".join(sentences), False, 1.0) for sentences in reviews]
    examples += [
        (row["text"], row["category"].startswith(SENSITIVE_SECTIONS), NEWS_WEIGHT)
        for row in read_rows(news_path)
        if row["category"].startswith(SENSITIVE_SECTIONS + HARMLESS_SECTIONS)
    ]
    builder = TopicBuilder(StaticEncoder())
    rows = [(builder.build_topic(text).vector, label, weight) for text, label, weight in examples]
    model = LogisticRegression(alpha=REGULARIZATION, max_iter=300)
    model.fit(*map(np.array, zip(*(row for row in rows if row[0] is not None), strict=True)))
    return {"weights": np.float32(model.coef_.T), "bias": np.float32(model.intercept_)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reviews", type=Path, help="review sentences; see training/README.md")
    parser.add_argument("news", type=Path, help="news items with a category; see training/README.md")
    arguments = parser.parse_args()
    TOPIC_WEIGHTS_PATH.write_bytes(serialize_arrays(fit_weights(arguments.reviews, arguments.news)))
