"""Small synthetic sites in which only the chosen signals indicate the category."""

import random

import polars as pl

from indexer.domain.records import Link, Page
from indexer.models.categories.clicks import Clicks
from indexer.models.categories.corpus import Corpus
from indexer.models.categories.training import encode_provided_labels, train_model
from indexer.models.categories.vectors import decode_vectors

WORDS_BY_CATEGORY = {
    "Cooking": ["recipe", "oven", "flour", "soup", "garlic", "baking", "sauce", "dinner"],
    "Cycling": ["bicycle", "helmet", "saddle", "pedal", "tyre", "ride", "gears", "chain"],
    "Finance": ["loan", "mortgage", "savings", "bank", "pension", "tax", "shares", "credit"],
}
CATEGORIES = list(WORDS_BY_CATEGORY)


def get_true_category(page_id):
    return CATEGORIES[int(page_id[1:]) % 3]


def generate_site(*signals, size=120, labelled=45):
    """Return `size` pages, of which the first `labelled` have a category, and their click events.

    The signals are text, links, cross_links (links to the next category), anchors, queries and users.
    """
    rng, pages, events = random.Random(0), [], []

    def sample_page_id(topic):
        return f"p{3 * rng.randrange(size // 3) + topic % 3:03}"

    for index in range(size):
        page_id, words = f"p{index:03}", WORDS_BY_CATEGORY[CATEGORIES[index % 3]]
        links = [Link(sample_page_id(index)) for _ in range(4) if "links" in signals]
        links += [Link(sample_page_id(index + 1)) for _ in range(4) if "cross_links" in signals]
        if "anchors" in signals:
            for target in rng.sample(range(size), 6):
                links.append(Link(f"p{target:03}", " ".join(rng.sample(WORDS_BY_CATEGORY[CATEGORIES[target % 3]], 2))))
        text = " ".join(rng.choices(words, k=6)) if "text" in signals else ""
        pages.append(
            Page(
                id=page_id,
                text=text,
                links=tuple(links),
                category=get_true_category(page_id) if index < labelled else None,
            )
        )
        for _ in range(3):
            if "queries" in signals:
                events.append({"user": f"u{len(events)}", "query": " ".join(rng.sample(words, 2)), "item": page_id})
            if "users" in signals:
                events.append({"user": f"fan{index % 3}-{rng.randrange(8)}", "query": None, "item": page_id})
    return pages, [event | {"action": "click"} for event in events]


def build_clicks(events):
    return Clicks.from_frames([pl.DataFrame(events, dict.fromkeys(("user", "query", "item", "action"), pl.String))])


def build_corpus(pages, events=()):
    return Corpus.from_batches([(pages, [None] * len(pages))], build_clicks(list(events)))


def train_on_site(pages, events=(), taxonomy=()):
    corpus = build_corpus(pages, events)
    return train_model(
        corpus, *encode_provided_labels(corpus), taxonomy, embed_as_zeros, lambda total: lambda done: None
    )


def embed_as_zeros(texts):
    return decode_vectors([None] * len(texts))
