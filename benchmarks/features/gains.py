"""What spelling and categories add to the MAP of matching."""

import json

from benchmarks.inputs.data import read_rows
from benchmarks.rows import Row
from esplugin.evaluation.matching import compute_ranker_metrics
from indexer.readers import read_qrels

TRUNCATED_WORD_COUNT = 3


def run_benchmark(context):
    yield from _measure_categories(context, context.data.find_first_set("matching", "site.jsonl.gz"))
    for vectors in True, False:
        yield from _measure_spelling(context, context.data.catalogue, vectors)


def _measure_spelling(context, directory, vectors):
    judgments, metadata_file = _read_judgments(directory), directory / "set.json"
    relevant_from = json.loads(metadata_file.read_text())["relevant_from"] if metadata_file.exists() else 1
    size = directory.name + ("" if vectors else ", with no vectors")

    def evaluate(**options):
        decisions = plugin.match_all(queries=directory / "queries.jsonl.gz", size=100, floor=0, **options)
        rankings = {decision.id: [ad.id for ad in decision.ads] for decision in decisions}
        return compute_ranker_metrics(
            "", rankings, {key: judgments[key] for key in rankings if key in judgments}, relevant_from
        )

    with context.open_temporary_plugin() as plugin:
        plugin.index("ads", directory / "ads.jsonl.gz", vectors=vectors)
        without = evaluate()
        plugin.learn("spelling")
        yield _build_gain_row("Queries, with spelling from the ads alone", size, evaluate(), without)
        plugin.learn("spelling", context.data.shop / "log.tsv.gz")
        yield _build_gain_row("Queries, with spelling from the log too", size, evaluate(), without)
        yield _build_gain_row("Queries, with spelling's fields alone", size, evaluate(spelling=False), without)


def _measure_categories(context, directory):
    """The set has no categories, so pages with the same relevant ads are taken to be of one.

    Half of the judged pages get theirs, and the other half are measured: whole, cut to their first few words, and cut
    but given their category. No ad is given one. Whole pages go by topic, as the judgments know nothing of complaints.
    """
    judgments, judged = _read_judgments(directory), list(read_rows(directory / "pages.jsonl.gz"))
    true_categories = {page["id"]: {"category": f"like {min(judgments[page['id']])}"} for page in judged}
    provided = {page["id"]: true_categories[page["id"]] for page in judged[::2]}
    site = {
        page["id"]: page | provided.get(page["id"], {}) for page in [*read_rows(directory / "site.jsonl.gz"), *judged]
    }
    truncated = [
        {"id": page["id"], "title": " ".join(page["title"].split()[:TRUNCATED_WORD_COUNT])} for page in judged[1::2]
    ]
    labelled = [page | true_categories[page["id"]] for page in truncated]
    page_sets = {"Whole pages": judged[1::2], "Cut pages": truncated, "Cut, labelled pages": labelled}

    def evaluate(variant):
        options = {"pages": page_sets[variant], "rankers": ["hybrid"], "topic_only": variant == "Whole pages"}
        return plugin.evaluate_matching(directory / "qrels.txt", **options)[0]

    with context.open_temporary_plugin() as plugin:
        plugin.index("ads", directory / "ads.jsonl.gz")
        plugin.index("pages", site.values())
        without = {variant: evaluate(variant) for variant in page_sets}
        plugin.learn("categories")
        for variant in page_sets:
            yield _build_gain_row(f"{variant}, with categories", directory.name, evaluate(variant), without[variant])


def _read_judgments(directory):
    judgments = {}
    for qrel in read_qrels(directory / "qrels.txt"):
        judgments.setdefault(qrel.query_id, {})[qrel.ad_id] = qrel.grade
    return judgments


def _build_gain_row(title, size, result, without):
    note = f"nDCG@10 {result.measures['nDCG@10']:.3f} vs {without.measures['nDCG@10']:.3f}"
    return Row(title, "Python", size, result.measures["MAP"], "MAP", "without", without.measures["MAP"], note=note)
