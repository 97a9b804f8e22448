"""Any number of ads and pages, generated from those of the matching sets."""

import itertools
import math
import random
import re
from collections import Counter
from datetime import UTC, datetime, timedelta

from indexer.domain.records import Ad, Page
from indexer.readers import read_entries

AD_WORDS, LONG_PAGE_WORDS = 40, 600
VOCABULARY_SIZE = 500_000
MAX_SOURCES_PER_SET = 10_000
REPLACED_FRACTION = 0.25
"""The fraction of a real ad's words that are replaced by samples from the Zipfian vocabulary."""


def read_records(data, name, record_type):
    """Return a list of records for each matching set that has the file `name`."""
    return [
        [entry.record for entry in read_entries(record_type, file)]
        for file in data.find_files("matching", f"{name}.jsonl.gz")
    ]


def sample_source_ads(data):
    return [records[:: math.ceil(len(records) / MAX_SOURCES_PER_SET)] for records in read_records(data, "ads", Ad)]


def generate_ads(data, count, seed=0, flat=False):
    """Yield ads, drawn equally from each set. 5% are paused and 20% have dates, of which a third are inactive.

    Unless `flat`, 30% have three keywords with their own bids, and 20% have three negatives.
    """
    rng, rule_rng = random.Random(seed), random.Random(-seed - 1)
    numbers = itertools.count()
    sets = [
        [(next(numbers), ad.title.split(), ad.body.split()) for ad in records] for records in sample_source_ads(data)
    ]
    word_counts = Counter(word for records in sets for _, title, body in records for word in title + body)
    vocabulary = [word for word, _ in word_counts.most_common()]
    vocabulary += ["".join(rng.choices("bcdfglmnprstaeiou", k=7)) for _ in range(VOCABULARY_SIZE - len(vocabulary))]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    for index in range(count):
        source, title, body = rng.choice(rng.choice(sets))
        title = title[:15]
        start = rng.randrange(max(1, len(body) - AD_WORDS))
        source_words = (title + body[start:])[:AD_WORDS]
        words = rng.choices(vocabulary, cum_weights=zipf, k=AD_WORDS)
        words[: len(source_words)] = [
            sampled_word if rng.random() < REPLACED_FRACTION else source_word
            for source_word, sampled_word in zip(source_words, words, strict=False)
        ]
        ad = {
            "id": f"ad{index}",
            "title": " ".join(words[: len(title)]),
            "body": " ".join([f"ref{source}", *words[len(title) :]]),
            "url": f"https://shop.example/{index}",
            "advertiser": f"advertiser{rng.randrange(1000)}",
            "bid": round(rng.lognormvariate(0, 0.3), 2),
            "status": "paused" if rng.random() < 0.05 else "active",
        }
        if rng.random() < 0.2:
            start_date = today + timedelta(days=rng.randrange(-75, 15))
            ad |= {"start": start_date.isoformat(), "end": (start_date + timedelta(days=60)).isoformat()}
        if not flat and rule_rng.random() < 0.3:
            keywords = dict.fromkeys(_generate_rule(rule_rng, words[: len(title)]) for _ in range(3))
            ad["keywords"] = [f"{keyword} ** {ad['bid'] * rule_rng.uniform(0.8, 1.25):.2f}" for keyword in keywords]
        if not flat and rule_rng.random() < 0.2:
            ad["negatives"] = [_generate_rule(rule_rng, rule_rng.choices(vocabulary[50:5000], k=2)) for _ in range(3)]
        yield ad


def _generate_rule(rng, source):
    """Return a keyword of one to three adjacent words, with a random match type."""
    tokens = re.findall(r"[a-z]{2,}", " ".join(source).lower()) or ["sale"]
    start = rng.randrange(len(tokens))
    return rng.choice(["[{}]", '"{}"', "{}"]).format(" ".join(tokens[start : start + rng.randint(1, 3)]))


def generate_pages(data, count, seed=0):
    """Yield the real pages, and then variants of them with a third of the words removed."""
    rng = random.Random(seed)
    originals = [page for records in read_records(data, "site", Page) for page in records]
    for index in range(count):
        page = originals[index % len(originals)]
        words = [word for word in page.text.split() if index < len(originals) or rng.random() > 1 / 3]
        yield {"id": f"page{index}", "title": page.title, "text": " ".join(words)}


def generate_long_pages(data, count):
    """Yield pages of `LONG_PAGE_WORDS` words, each a concatenation of consecutive real pages."""
    originals = [page for records in read_records(data, "site", Page) for page in records]
    for index in range(count):
        following = itertools.islice(itertools.cycle(originals), index, None)
        words = itertools.islice((word for page in following for word in page.text.split()), LONG_PAGE_WORDS)
        title = " ".join(originals[index % len(originals)].title.split()[:10])
        yield {"id": f"page{index}", "title": f"{title} {index}", "text": " ".join(words)}
