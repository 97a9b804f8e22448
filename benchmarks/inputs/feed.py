"""A product feed of any length, as TSV and as XML."""

import random
from xml.sax.saxutils import escape

from benchmarks.inputs import corpus
from indexer.domain.records import Ad

TITLE_WORDS, DESCRIPTION_WORDS = 10, 40
VARIANTS_PER_GROUP = 3


def generate_products(data, count):
    """Yield products with twelve attributes each, whose texts are phrases from the real ads."""
    ads = (ad for records in corpus.read_records(data, "ads", Ad) for ad in records)
    words = [word for ad in ads for word in f"{ad.title} {ad.body}".replace('"', "").split()]
    rng = random.Random(0)

    def sample_phrase(length):
        start = rng.randrange(len(words) - length)
        return " ".join(words[start : start + length])

    for index in range(count):
        yield {
            "id": f"sku-{index}",
            "title": sample_phrase(TITLE_WORDS),
            "description": sample_phrase(DESCRIPTION_WORDS),
            "link": f"https://shop.example/products/{index}",
            "image_link": f"https://shop.example/images/{index}.jpg",
            "availability": "in_stock" if index % 20 else "out_of_stock",
            "price": f"{rng.randrange(100, 50_000) / 100:.2f} USD",
            "condition": "new",
            "brand": f"Brand {rng.randrange(2_000)}",
            "gtin": f"{rng.randrange(10**13):013}",
            "product_type": f"Department {index % 20} > Shelf {index % 400}",
            "item_group_id": f"group-{index // VARIANTS_PER_GROUP}",
        }


def write_feeds(rows, tsv, xml):
    with tsv.open("w", encoding="utf-8") as table, xml.open("w", encoding="utf-8") as rss:
        rss.write('<?xml version="1.0"?>\n<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0"><channel>\n')
        for index, row in enumerate(rows):
            table.writelines("\t".join(cells) + "\n" for cells in ([row.values()] if index else [row, row.values()]))
            elements = "".join(f"  <g:{name}>{escape(value)}</g:{name}>\n" for name, value in row.items())
            rss.write(f"<item>\n{elements}</item>\n")
        rss.write("</channel></rss>\n")
