"""Seeded synthetic data sets, from the bundled sample's words. Suitable for measuring speed, but not quality."""

import random
from collections import Counter
from importlib.resources import files
from itertools import groupby

import polars as pl

from benchmarks.inputs import logs
from benchmarks.inputs.data import write_rows, write_table
from indexer.domain.records import Ad
from indexer.readers import read_entries

SAMPLE = files("esplugin") / "sample"
TYPO_PROBABILITY, LABELLED_FRACTION = 0.1, 0.5


def write_data_sets(directory, ads):
    """Write one set per task under `directory`, and return it. All sizes scale with the number of `ads`."""
    topics = _Topics()
    for task, write_set in {
        "matching": _write_matching_set,
        "spelling": _write_spelling_set,
        "segments": _write_segments_set,
        "categories": _write_categories_set,
    }.items():
        (directory / task / "generated").mkdir(parents=True)
        write_set(directory / task / "generated", topics, ads)
    return directory


class _Topics:
    """Text generators, one per category of the sample, that use the words of its ads."""

    def __init__(self):
        ads = sorted(
            (entry.record for entry in read_entries(Ad, SAMPLE / "ads.jsonl")), key=lambda ad: ad.category or ""
        )
        texts = (
            " ".join(f"{ad.title}. {ad.body}" for ad in group) for _, group in groupby(ads, lambda ad: ad.category)
        )
        self._words, self.rng = [sample_text.split() for sample_text in texts], random.Random(0)

    def get_topic(self, index):
        return index % len(self._words)

    def sample_text(self, index, phrase_count, length=4):
        """Return `phrase_count` phrases of `length` adjacent words from the topic of `index`."""
        words = self._words[self.get_topic(index)]
        starts = (self.rng.randrange(len(words)) for _ in range(phrase_count))
        return " ".join(word for start in starts for word in words[start : start + length])

    def sample_query(self, index):
        phrase = self.sample_text(index, self.rng.choice([1, 1, 2, 2, 4]), 2).lower()
        return "".join(letter for letter in phrase if letter.isalnum() or letter == " ")

    def add_typo(self, phrase):
        offset = self.rng.randrange(len(phrase))
        return phrase[:offset] + phrase[offset] + phrase[offset:] if self.rng.random() < TYPO_PROBABILITY else phrase


def _write_matching_set(directory, topics, count):
    ads = [{"id": f"a{n}", "title": topics.sample_text(n, 2), "body": topics.sample_text(n, 6)} for n in range(count)]
    pages = [
        {"id": f"p{n}", "title": topics.sample_text(n, 2), "text": topics.sample_text(n, 60)}
        for n in range(count // 10)
    ]
    queries = [{"id": f"q{n}", "text": topics.sample_query(n)} for n in range(count // 10)]
    judged = {"pages": pages[:100], "queries": queries}
    for name, rows in ({"ads": ads, "site": pages} | judged).items():
        write_rows(rows, directory / f"{name}.jsonl.gz")
    with (directory / "qrels.txt").open("w") as qrels:
        for n, row in (pair for rows in judged.values() for pair in enumerate(rows)):
            qrels.writelines(
                f"{row['id']} 0 a{ad} 1\n" for ad in range(count) if topics.get_topic(ad) == topics.get_topic(n)
            )


def _write_spelling_set(directory, topics, count):
    log = Counter(topics.add_typo(topics.sample_query(n)) for n in range(10 * count))
    write_table([pl.DataFrame({"query": list(log), "count": list(log.values())})], directory / "log.tsv.gz")
    corrections = [topics.sample_query(n) for n in range(count)]
    write_table(
        [pl.DataFrame({"query": [*map(topics.add_typo, corrections)], "correction": corrections})],
        directory / "labelled.tsv.gz",
    )


def _write_segments_set(directory, topics, count):
    events = pl.concat(logs.generate_behaviour(max(20 * count, 100_000))).sort("time")
    write_table([events[: len(events) // 2]], directory / "events.tsv.gz")
    write_table([events[len(events) // 2 :]], directory / "later.tsv.gz")


def _write_categories_set(directory, topics, count):
    pages, answers = [], []
    for n in range(count // 2):
        targets = topics.rng.choices(range(count // 2), k=5)
        paragraphs = (
            f'<p>{topics.sample_text(n, 10)} <a href="/{target_page}">{topics.sample_text(target_page, 1)}</a></p>'
            for target_page in targets
        )
        html = f"<html><title>{topics.sample_text(n, 1)}</title><body>{''.join(paragraphs)}</body></html>"
        pages.append({"id": f"p{n}", "url": f"https://site.example/{n}", "html": html})
        if topics.rng.random() < LABELLED_FRACTION:
            pages[-1]["category"] = f"topic {topics.get_topic(n)}"
        else:
            answers.append(f"p{n}\ttopic {topics.get_topic(n)}\n")
    write_rows(pages, directory / "pages.jsonl.gz")
    (directory / "answers.tsv").write_text("".join(answers))
