"""Model-written ads, queries and labels, composed from `products.tsv`.

They cover what WANDS lacks: short titles, accessories, attributes, keywords, synonyms, services and verbose queries.
"""

import csv
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from indexer.domain.records import Ad
from training.relevance.judgments import JudgedQuery, JudgedSet

_BRANDS = "Aldervane Brixo Corvell Dunmore Elkhart Fenwick Galloway Halden Ivora Juniper Kestrel Lomond".split()  # noqa: SIM905
_TITLE_ENDINGS = ("", "", "", "", ", next day delivery", " with a long warranty", " for less", " - new season")
_SUBJECTIVE_WORDS = ("best", "cheap", "good", "buy", "quality", "sturdy", "nice", "affordable", "reliable", "new")
_VERBOSE_TEMPLATES = (
    "I am looking for a good {query} for {need}",
    "what is the best {query} to buy for {need}",
    "can anyone recommend a {query} suitable for {need}",
    "need advice on {need}, thinking about a {query} that will last",
)
_UNSTATED, _OTHER_VARIANT, _ACCESSORY = 0.25, 0.05, 0.03
"""The labels of the right product without a requested property, of another variant of it, and of its accessory."""


@dataclass(frozen=True)
class _Product:
    name: str
    synonyms: list[str]
    modifiers: list[str]
    variants: list[str]
    accessories: list[str]
    description: str
    need: str


@dataclass(frozen=True)
class _Offer:
    """What an ad offers or a query requests. An empty string is an unstated property."""

    product: str
    accessory: str = ""
    brand: str = ""
    modifier: str = ""
    variant: str = ""


def generate_sets(seed: int = 0, set_count: int = 12) -> Iterator[JudgedSet]:
    """Yield small inventories, each with queries of which some have no fitting ad."""
    rng, products = random.Random(seed), _read_products()
    for _ in range(set_count):
        stocked = rng.sample(products, 25)
        offers = [(product, _draw_offer(product, rng, 0.6)) for product in stocked for _ in range(rng.randint(2, 9))]
        ads = [_write_ad(str(index), product, offer, rng) for index, (product, offer) in enumerate(offers)]
        queries = []
        for product in [*stocked * 3, *rng.sample(products, 20)]:
            request = _draw_offer(product, rng, 0.3)
            text = _write_query(product, request, rng)
            labels = {ad.id: _compute_label(request, offer) for ad, (_, offer) in zip(ads, offers, strict=True)}
            verbose_text = rng.choice(_VERBOSE_TEMPLATES).format(query=text, need=product.need)
            queries.append(JudgedQuery(text, text, verbose_text, labels))
        for brand in rng.sample(_BRANDS, 3):
            labels = {ad.id: float(offer.brand == brand) for ad, (_, offer) in zip(ads, offers, strict=True)}
            queries.append(JudgedQuery(brand, brand, "", labels))
        yield JudgedSet(ads, queries)


def _read_products() -> list[_Product]:
    with Path(__file__).with_name("products.tsv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return [
        _Product(name, *([*filter(None, cell.split(","))] for cell in lists), description, need)  # type: ignore[call-arg, arg-type]
        for name, *lists, description, need in rows
    ]


def _draw_offer(product: _Product, rng: random.Random, probability: float) -> _Offer:
    def draw_value(values: list[str], probability: float) -> str:
        return rng.choice(values) if values and rng.random() < probability else ""

    brand = draw_value(_BRANDS[len(product.name) % 9 :][:4], probability)
    if accessory := draw_value(product.accessories, probability / 2):
        return _Offer(product.name, accessory, brand)
    return _Offer(product.name, "", brand, *(draw_value(v, probability) for v in (product.modifiers, product.variants)))


def _write_ad(ad_id: str, product: _Product, offer: _Offer, rng: random.Random) -> Ad:
    name = rng.choice(product.synonyms) if product.synonyms and rng.random() < 0.15 else product.name
    has_brand_attribute = bool(offer.brand) and rng.random() < 0.4
    brand = "" if has_brand_attribute else offer.brand
    if offer.accessory:
        parts = rng.choice(([brand, name, offer.accessory], [offer.accessory, "for", brand, name]))
        body = rng.choice(("", f"Fits your {name}.", "A genuine spare part."))
    else:
        extra = f"with {rng.choice(product.accessories)}" * (rng.random() < 0.2)
        parts = rng.choice(([brand, offer.variant, offer.modifier, name], [brand, offer.modifier, name, offer.variant]))
        parts, body = [*parts, extra], rng.choice(("", product.description, product.description))
    title, keywords = " ".join(filter(None, parts)) + rng.choice(_TITLE_ENDINGS), ()
    if rng.random() < 0.15:
        keywords = (f"{product.name} {offer.accessory}".strip(),)  # type: ignore[assignment]
        if offer == _Offer(product.name, brand=offer.brand):  # A text ad whose copy does not name the product.
            title, body = f"{brand} sale now on".strip(), product.description
    attributes: dict[str, tuple[str, ...]] = {"brand": (offer.brand,)} if has_brand_attribute else {}
    return Ad(id=ad_id, title=title, body=body, keywords=keywords, attributes=attributes)


def _write_query(product: _Product, request: _Offer, rng: random.Random) -> str:
    name = rng.choice(product.synonyms) if product.synonyms and rng.random() < 0.25 else product.name
    opinion = rng.choice(_SUBJECTIVE_WORDS) * (rng.random() < 0.15)
    parts = [opinion, request.brand.lower(), request.variant, request.modifier, name, request.accessory]
    return " ".join(filter(None, parts))


def _compute_label(request: _Offer, offer: _Offer) -> float:
    if request.product != offer.product:
        return 0.0
    if request.accessory != offer.accessory:
        return _ACCESSORY
    label = _UNSTATED if request.modifier not in ("", offer.modifier) else 1.0
    for requested, offered in ((request.brand, offer.brand), (request.variant, offer.variant)):
        if requested not in ("", offered):
            label *= _OTHER_VARIANT if offered else _UNSTATED
    return label
