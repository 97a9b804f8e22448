"""The speller on one core, against the faster of symspellpy and the phrase suggester, and its training."""

from benchmarks.baselines.spellers import SUGGESTER, SYMSPELL, build_phrase_suggester, build_symspell
from benchmarks.context import MILLION
from benchmarks.inputs import logs
from benchmarks.inputs.data import read_table, write_table
from benchmarks.learning import build_learning_rows
from benchmarks.measurement import measure_call, measure_cold_start, measure_command
from benchmarks.rows import Row
from benchmarks.table import format_number
from esplugin.evaluation.spelling import compute_accuracy
from indexer.readers.labels.corrections import read_corrections

HUGE_QUERY = "stainles steel " * 667


def run_benchmark(context):
    shop = context.data.shop
    others = {file.parent: file.stat().st_size for file in context.data.find_files("spelling", "log.tsv.gz")}
    for directory in [shop, *sorted(others.keys() - {shop}, key=others.get, reverse=True)][
        : context.scale.spelling_sets
    ]:
        with context.open_temporary_plugin() as plugin:
            if (directory / "ads.jsonl.gz").exists():
                plugin.index("ads", directory / "ads.jsonl.gz", vectors=False)
            plugin.learn("spelling", directory / "log.tsv.gz")
            yield from _measure_speed(context, plugin, directory)
            if directory == shop:
                yield from _measure_learning(context, plugin, read_table(shop / "log.tsv.gz")["query"])


def _measure_speed(context, plugin, directory):
    labelled = list({example.query: example for example in read_corrections(directory / "labelled.tsv.gz")}.values())
    labelled, log = labelled[: context.scale.spelled_query_count], read_table(directory / "log.tsv.gz")
    queries, size = [example.query for example in labelled], f"{len(log):,} logged queries"
    others = log["query"].sample(min(len(log), len(queries)), seed=0).to_list()

    def compute_rate_and_accuracy(suggestions, seconds):
        return len(queries) / seconds, compute_accuracy("", suggestions, labelled).all

    def measure_cpu(correct):
        measurement = measure_call(list, correct(queries))
        return compute_rate_and_accuracy(measurement.result, measurement.cpu_seconds)

    list(plugin.spell_all(log["query"][::20]))  # Loads the code and the model's pages.
    batch = measure_cpu(lambda texts: (result.suggestion for result in plugin.spell_all(texts)))
    single = measure_cpu(lambda texts: (plugin.spell(text).suggestion for text in texts))
    correct, suggest = (
        build_symspell(log),
        build_phrase_suggester(plugin.store.engine, plugin.store.get_name("baseline"), log),
    )
    suggest(others)  # Warms the engine up.
    baselines = {
        SYMSPELL: measure_cpu(lambda texts: map(correct, texts)),
        SUGGESTER: compute_rate_and_accuracy(*suggest(queries)),
    }
    slower, faster = sorted(baselines, key=baselines.get)
    for title, (rate, accuracy), threshold, target in (
        ("Spell in batches", batch, 10, 30),
        ("Spell one query", single, 5, None),
    ):
        note = f"right {accuracy:.1f}% vs {baselines[faster][1]:.1f}%"
        note += f"; {slower} {format_number(baselines[slower][0])}/s and {baselines[slower][1]:.1f}%"
        yield Row(title, "Python", size, rate, "/s", faster, baselines[faster][0], threshold, target, note=note)

    milliseconds = 1000 * measure_call(plugin.spell, HUGE_QUERY).seconds
    yield Row(f"Spell {len(HUGE_QUERY):,} characters", "Python", size, milliseconds, "ms")
    yield Row(
        "`spell`",
        "command",
        size,
        measure_cold_start(plugin, context.scale.run_count, "spell", "stainles steel sink"),
        "s",
        threshold=1,
    )
    file = context.directory / "queries.txt"
    file.write_text("\n".join(queries), encoding="utf-8")
    seconds = measure_command(plugin, "spell", "--file", file, "--json").seconds
    yield Row("`spell --file`", "command", size, seconds, "s", note=f"{len(queries):,} queries")


def _measure_learning(context, plugin, queries):
    for count in context.scale.log_rows:
        measurement = measure_command(
            plugin,
            "learn",
            "spelling",
            write_table(logs.generate_searches(queries, count), context.directory / "log.tsv"),
        )
        yield from build_learning_rows(
            "spelling", measurement, count, "rows", target_count=10 * MILLION, max_seconds=300, max_gigabytes=4
        )
