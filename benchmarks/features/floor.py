"""How many requests get an ad under the default floor: from their own set's ads, and from each other set's."""

from itertools import product

from benchmarks.rows import Row


def run_benchmark(context):
    request_files = [
        (kind, file)
        for kind in ("pages", "queries")
        for file in context.data.find_files("matching", f"{kind}.jsonl.gz")
    ]
    for ads, vectors in product(context.data.find_files("matching", "ads.jsonl.gz"), (True, False)):
        with context.open_temporary_plugin() as plugin:
            plugin.index("ads", ads, vectors=vectors)
            size = f"ads of {ads.parent.name}" + ("" if vectors else ", with no vectors")
            for kind, file in request_files:
                filled = [bool(decision.ads) for decision in plugin.match_all(**{kind: file})]
                title = f"{kind.capitalize()} of {file.parent.name} that get an ad"
                yield Row(title, "Python", size, 100 * sum(filled) / len(filled), "%")
