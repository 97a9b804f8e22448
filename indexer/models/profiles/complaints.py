"""Attributes a page's complaints to their targets: a brand if one is named, or else a product type."""

from collections import defaultdict
from collections.abc import Sequence

import regex
from msgspec import Struct

from indexer.domain.records import Page
from indexer.models.profiles.analysis import Clause, PageAnalysis, classify_tone, get_page_text, is_mostly_negative
from indexer.models.profiles.brands import BrandMention, BrandRecognizer
from indexer.models.profiles.feedback import FEEDBACK_NEIGHBOUR_COUNT
from indexer.models.profiles.neighbours import Neighbour
from indexer.models.profiles.term_weights import sum_term_weights
from indexer.text.languages import ENGLISH, get_word_frequencies
from indexer.text.tokenization import tokenize_words

MAX_EXCLUSIONS = 8
"""The limit for brands, and for products. Each is a query clause in every request."""

_EXPLICIT_WEIGHTS = {"negative": 1.0, "positive": -0.6}
_IMPLICIT_WEIGHTS = {"negative": 0.6, "positive": -0.15}
"""What a fully confident clause adds to the complaint score of a brand that it names, and of its antecedent."""
_MAX_ANTECEDENT_DISTANCE = 4
"""In sentences. It is tripled on a negative page."""
_MIN_EXCLUSION_SCORE = 0.35
_NON_ADVERTISER_WEIGHT = 0.55
"""Unless a page is mostly negative, a name that is no nearby advertiser's is often a person or a location. Only the
clauses that name it count, with this weight."""
_MIN_PRODUCT_COMPLAINT_CONFIDENCE = 0.6
"""A complaint without a brand excludes an entire product type, so it must be this confident."""
_NEUTRAL_MENTION_WEIGHT = 0.4
"""Subtracted from a product's complaint score for each clause that mentions it without praise or complaint."""
_SUBJECT_NEIGHBOUR_COUNT = 3
"""The titles of this many nearest ads identify a page's main subject."""
_MAX_PRODUCT_WORD_FREQUENCY = 2e-4
"""Words as frequent as "time" and "back" name no product."""

_DEFINITE_NOUN_PHRASE = regex.compile(
    r"\b(?:my|our|the|this|these|that|those)\s+((?:\p{L}+[ -]){0,2}?\p{L}+)"
    r"(?=\s*(?:[^\w\s'’-]|$)|\s+(?:i|we|is|was|are|were|has|have|had|does|did|will|wo|ca|would|keeps?|kept|broke|fell|"
    r"never|and|which|that|\p{L}+ed)(?:n['’]t)?\b)",
    regex.IGNORECASE,
)


class Exclusions(Struct, frozen=True, omit_defaults=True):
    """The targets of a page's complaints. `mappings/templates/checks/complained_about.mustache` excludes their ads."""

    brands: tuple[str, ...] = ()
    products: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.brands or self.products)

    @property
    def words(self) -> set[str]:
        """The words of all brands and products."""
        return {*" ".join(self.brands + self.products).split()}

    def matches_ad(self, ad: Neighbour) -> bool:
        """Return whether the title and advertiser of `ad` contain all the words of some brand or product."""
        ad_words = {*tokenize_words(f"{ad.title} {ad.advertiser}")} if self else set()
        return any(ad_words.issuperset(name.split()) for name in self.brands + self.products)


def find_exclusions(page: Page, analysis: PageAnalysis, neighbours: Sequence[Neighbour]) -> Exclusions:
    """Return the brands and products that `page` complains about, by descending complaint score.

    `neighbours` are the ads nearest to the page, nearest first. They identify which words are brands and products.
    """
    clauses = analysis.clauses
    if not any(clause.stance == "negative" for clause in clauses):
        return Exclusions()
    text = get_page_text(page)[: clauses[-1].end]
    recognizer, tone = BrandRecognizer(text, neighbours), classify_tone(analysis)
    texts = [text[clause.start : clause.end] for clause in clauses]
    mentions = [list(recognizer.iter_mentions(clause_text)) for clause_text in texts]
    frequencies = get_word_frequencies(ENGLISH)
    product_words = {
        word
        for ad in neighbours[:FEEDBACK_NEIGHBOUR_COUNT]
        for word in ad.title_words
        if frequencies.get(word, 0) < _MAX_PRODUCT_WORD_FREQUENCY
    }
    max_distance = _MAX_ANTECEDENT_DISTANCE * (3 if tone == "negative" else 1)

    explicit_scores: dict[str, float] = defaultdict(float)
    implicit_scores: dict[str, float] = defaultdict(float)
    product_scores: dict[str, float] = defaultdict(float)
    for index, clause in enumerate(clauses):
        if clause.stance not in _EXPLICIT_WEIGHTS:
            continue
        for mention in mentions[index]:
            weight = -_IMPLICIT_WEIGHTS[clause.stance] if mention.is_contrastive else _EXPLICIT_WEIGHTS[clause.stance]
            explicit_scores[mention.name] += clause.confidence * weight
        if all(mention.is_contrastive for mention in mentions[index]):
            antecedent = _find_antecedent(index, clauses, mentions, len(page.title), max_distance)
            product = _find_product(texts[index], product_words)
            # "The stove was useless" is not about the tent whose brand was named before it.
            if antecedent is not None and (
                not product or tone != "positive" or product in tokenize_words(texts[antecedent])
            ):
                for name in _select_subject_names(mentions[antecedent]):
                    implicit_scores[name] += clause.confidence * _IMPLICIT_WEIGHTS[clause.stance]
            elif product and clause.stance == "negative" and clause.confidence >= _MIN_PRODUCT_COMPLAINT_CONFIDENCE:
                product_scores[product] += clause.confidence
    brand_scores = sum_term_weights((1, explicit_scores), (1, implicit_scores))
    if not is_mostly_negative(analysis):
        advertisers = {mention.name for group in mentions for mention in group if mention.is_advertiser}
        brand_scores = {
            name: score if name in advertisers else _NON_ADVERTISER_WEIGHT * min(score, explicit_scores[name])
            for name, score in brand_scores.items()
        }
    if tone == "intention":  # The author may intend to replace the product that they complain about.
        return Exclusions(_select_excluded(brand_scores))
    net_product_scores = {
        product: score - _compute_product_support(product, clauses, texts, neighbours)
        for product, score in product_scores.items()
    }
    return Exclusions(_select_excluded(brand_scores), _select_excluded(net_product_scores))


def _compute_product_support(
    product: str, clauses: Sequence[Clause], texts: Sequence[str], neighbours: Sequence[Neighbour]
) -> float:
    """Return the evidence against excluding `product`.

    A positive clause that doesn't name it counts by the fraction of the nearest ads that do: "The lid sticks" must not
    exclude every basket with a lid from a page that praises its basket.
    """
    nearest = neighbours[:_SUBJECT_NEIGHBOUR_COUNT]
    centrality = sum(product in ad.title_words for ad in nearest) / _SUBJECT_NEIGHBOUR_COUNT
    support = 0.0
    for clause, text in zip(clauses, texts, strict=True):
        if clause.stance == "positive":
            support += clause.confidence * (1 if product in tokenize_words(text) else centrality)
        elif clause.stance != "negative" and product in tokenize_words(text):
            support += _NEUTRAL_MENTION_WEIGHT
    return support


def _find_antecedent(
    index: int, clauses: Sequence[Clause], mentions: list[list[BrandMention]], title_end: int, max_distance: int
) -> int | None:
    """Return the index of the clause whose brand a pronoun in clause `index` most likely refers to, or None.

    The order of preference is the nearest preceding clause, the nearest following one, and the title.
    """
    preceding = range(index - 1, max(-1, index - 3 * max_distance), -1)
    following = range(index + 1, min(len(clauses), index + _MAX_ANTECEDENT_DISTANCE))
    nearby = [
        other
        for other in (*preceding, *following)
        if abs(clauses[other].sentence_index - clauses[index].sentence_index) <= max_distance
    ]
    if clauses[0].end <= title_end:
        nearby.append(0)
    # An author does not complain about what they only intend to buy.
    candidates = [
        other for other in nearby if clauses[other].stance != "intention" and _select_subject_names(mentions[other])
    ]
    return max(candidates, key=lambda other: any(mention.is_advertiser for mention in mentions[other]), default=None)


def _select_subject_names(mentions: list[BrandMention]) -> list[str]:
    """Return the non-contrastive names, or only the advertisers among them: the others may be people or locations."""
    subjects = [mention for mention in mentions if not mention.is_contrastive]
    advertisers = [mention for mention in subjects if mention.is_advertiser]
    return [*dict.fromkeys(mention.name for mention in advertisers or subjects)]


def _find_product(clause: str, product_words: set[str]) -> str | None:
    match = _DEFINITE_NOUN_PHRASE.search(clause)
    return head if match and (head := tokenize_words(match[1])[-1]) in product_words else None


def _select_excluded(scores: dict[str, float]) -> tuple[str, ...]:
    top_names = sorted(scores, key=lambda name: (-scores[name], name))[:MAX_EXCLUSIONS]
    return tuple(name for name in top_names if scores[name] >= _MIN_EXCLUSION_SCORE)
