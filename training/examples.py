"""Loads and augments the labelled clauses and pages that the classifiers are trained on."""

import gzip
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.domain.records import Page
from indexer.models.profiles.analysis import STANCES
from indexer.text.sentences import split_sentences

TEXT_DIRECTORY = Path(__file__).with_name("text")

_INSTANCES_PER_TEMPLATE = 3
"""A sentence with a placeholder is instantiated this many times, so that no product predicts its stance."""
_SYLLABLES = ["bra", "vel", "tor", "nim", "ka", "lux", "dor", "fen", "qui", "mar", "zo", "wick", "ly", "sten", "ora"]
_IS_SENSITIVE_BY_FILE = {"sensitive.txt": True, "harmless.txt": False, "complaints.txt": False}
_PASSAGE_WEIGHT = 0.4
"""A few of their sentences do praise something."""
_JOINED_COUNT, _JOINED_WEIGHT, _CONJUNCTIONS = 1_500, 0.5, (" and ", ", ", ", and ")
_AFFIRMATIVE_TEMPLATES = (
    "The {thing} is {word}.",
    "I would call the {thing} {word}.",
    "It has always been {word}.",
    "So {word}!",
)
_NEGATED_TEMPLATES = (
    "The {thing} isn't {word}.",
    "I wouldn't call the {thing} {word}.",
    "It has never been {word}.",
    "The {thing} is far from {word}.",
    "Nobody could say that it is {word}.",
    "Not {word} at all.",
)
_PADDING_LEVELS = 3
_ORDINARY_PAGE_COUNT = 300
_RANDOM_TEXT_COUNT = 500
"""Sequences of random words, so that out-of-distribution text is classified as harmless."""
_ORDINARY_WEIGHT = 0.25


@dataclass(frozen=True)
class Example:
    """A labelled clause, and its sample weight."""

    text: str
    label: str
    weight: float = 1.0


def read_lines(name: str) -> list[str]:
    """Return the lines of the file `name` in `TEXT_DIRECTORY`."""
    return (TEXT_DIRECTORY / name).read_text(encoding="utf-8").splitlines()


def load_stance_clauses() -> list[Example]:
    """Return the sentences of each stance, with their placeholders filled."""
    rng, products = random.Random(0), read_lines("things.txt")

    def fill_template(line: str) -> str:
        return line.format(thing=rng.choice(products), Brand="".join(rng.sample(_SYLLABLES, 2)).title())

    return [
        Example(fill_template(line), stance, 1.8 / instance_count)
        for stance in STANCES
        for line in read_lines(f"{stance}.txt")
        for instance_count in [_INSTANCES_PER_TEMPLATE if "{" in line else 1]
        for _ in range(instance_count)
    ]


def load_passage_clauses() -> list[Example]:
    """Return the passages' sentences, labelled neutral: neither a tragedy nor a joke about one is a complaint."""
    texts = [*_read_sentences("harmless.txt"), *_read_sentences("sensitive.txt"), *read_lines("harmless-sentences.txt")]
    return [Example(text, "neutral", _PASSAGE_WEIGHT) for text in texts]


def build_joined_clauses(examples: Sequence[Example]) -> list[Example]:
    """Return some of `examples`, each joined to a neutral clause, which must not change its stance."""
    rng = random.Random(0)
    neutral = [example.text for example in examples if example.label == "neutral"]

    def join_with_neutral(example: Example) -> Example:
        first, second = rng.sample([example.text, rng.choice(neutral)], 2)
        return Example(f"{first.rstrip('.')}{rng.choice(_CONJUNCTIONS)}{second}", example.label, _JOINED_WEIGHT)

    return [join_with_neutral(example) for example in rng.sample(examples, _JOINED_COUNT)]


def load_single_words() -> list[Example]:
    """Return the single-word examples of each stance."""
    rows = (line.split("\t") for line in read_lines("words.tsv"))
    return [Example(word, stance) for stance, words in rows for word in words.split()]


def build_negated_clauses() -> list[Example]:
    """Return each adjective in affirmative and negated sentences, so that negation is learned independently of it."""
    rng, products = random.Random(0), read_lines("things.txt")
    return [
        Example(template.format(thing=rng.choice(products), word=word), label)
        for stance, adjectives in (line.split("\t") for line in read_lines("adjectives.tsv"))
        for word in adjectives.split()
        for templates, label in (
            (_AFFIRMATIVE_TEMPLATES, stance),
            (_NEGATED_TEMPLATES, "positive" if stance == "negative" else "negative"),
        )
        for template in rng.sample(templates, 3)
    ]


def build_review_clauses(path: Path) -> list[Example]:
    """Read gzipped JSON Lines with `text` and a `label` of `positive`, `negative` or `none`."""
    with gzip.open(path, "rt", encoding="utf-8") as stream:
        rows = [json.loads(line) for line in stream]
    return [Example(row["text"], row["label"].replace("none", "neutral")) for row in rows]


def load_sensitivity_clauses(ordinary: Sequence[Example], words: Sequence[str]) -> list[Example]:
    """Return clauses labelled `sensitive` or `harmless`, with `ordinary` and random `words` among the harmless.

    Every sentence of a passage inherits its label, which is noisy, so individually labelled sentences weigh more.
    """
    rng = random.Random(0)
    examples = [Example(text, "harmless", _ORDINARY_WEIGHT) for text in _generate_random_texts(words, rng)]
    examples += [Example(example.text, "harmless", _ORDINARY_WEIGHT) for example in ordinary]
    for name, sensitive in _IS_SENSITIVE_BY_FILE.items():
        examples += [Example(text, "sensitive" if sensitive else "harmless") for text in _read_sentences(name)]
    for name, label in (("sensitive-sentences.txt", "sensitive"), ("harmless-sentences.txt", "harmless")):
        examples += [Example(line, label, 2.0) for line in read_lines(name)]
    return examples


def load_labelled_pages(words: Sequence[str]) -> list[Page]:
    """Return each passage alone and padded with neutral sentences, and harmless pages without any passage."""
    rng = random.Random(0)
    stance_texts = [example.text for example in load_stance_clauses()]
    neutral_texts = [line for line in read_lines("neutral.txt") if "{" not in line]
    texts = [(" ".join(rng.sample(stance_texts, rng.randint(1, 8))), False) for _ in range(_ORDINARY_PAGE_COUNT)]
    texts += [(text, False) for text in _generate_random_texts(words, rng)]
    for name, sensitive in _IS_SENSITIVE_BY_FILE.items():
        for passage in read_lines(name):
            texts += [
                (" ".join([passage, *rng.sample(neutral_texts, 2 * index)]), sensitive)
                for index in range(_PADDING_LEVELS)
            ]
    return [Page(id=str(index), text=text, sensitive=sensitive) for index, (text, sensitive) in enumerate(texts)]


def _generate_random_texts(words: Sequence[str], rng: random.Random) -> list[str]:
    return [" ".join(rng.sample(words, rng.randint(1, 12))) for _ in range(_RANDOM_TEXT_COUNT)]


def _read_sentences(name: str) -> list[str]:
    return [line[start:end] for line in read_lines(name) for start, end in split_sentences(line, 0, len(line))]
