"""Segments: the command on a synthetic search log, and lift and time against gensim's LdaMulticore.

Both receive the same matrix, and are timed until every user's weights are computed. The baseline tries each of its
settings, and its best lift is selected on the test ads themselves.
"""

import itertools

import numpy as np

from benchmarks.baselines import lda
from benchmarks.context import MILLION, count_documents
from benchmarks.inputs import logs
from benchmarks.inputs.data import write_table
from benchmarks.learning import build_learning_rows
from benchmarks.measurement import measure_call, measure_command
from benchmarks.rows import Row
from esplugin import Dialect
from esplugin.evaluation.lift import CURVE_REACHES, TARGET_REACH, compute_lift_curve
from esplugin.evaluation.segments import prepare_evaluation
from indexer.models.segments.activity import Activity
from indexer.models.segments.options import Options
from indexer.models.segments.tagging import prune_segments
from indexer.readers.logs import read_log

MIN_CLICKERS = 20
SEED_COUNT = 3
BASELINE = "`LdaMulticore` at its best lift"


def run_benchmark(context):
    for count in context.scale.event_counts:
        with context.open_temporary_plugin() as plugin:
            measurement = measure_command(
                plugin, "learn", "segments", write_table(logs.generate_behaviour(count), context.directory / "log.tsv")
            )
            note = f"{count_documents(plugin, 'users'):,} users indexed"
        limits = {"target_count": 10 * MILLION, "max_seconds": 600, "max_gigabytes": 6}
        yield from build_learning_rows("segments", measurement, count, "events", note=note, **limits)
    yield from _compare_with_lda(context.data.find_first_set("segments", "later.tsv.gz"), context.scale.lda_passes)


def _compare_with_lda(directory, passes):
    parts = (read_log(directory / f"{name}.tsv.gz", {}, Dialect()) for name in ("events", "later"))
    sample, ads = prepare_evaluation(*map(Activity.from_events, parts), MIN_CLICKERS, Options())
    matrix = sample.features.matrix

    def fit_weights(options):
        return prune_segments(sample.fit_basis(options), matrix, options)[0].compute_weights(matrix)

    def measure(fit, *arguments):
        measurement = measure_call(fit, *arguments)
        return float(
            compute_lift_curve(ads, measurement.result)[CURVE_REACHES.index(TARGET_REACH)]
        ), measurement.seconds

    lift, seconds = np.mean([measure(fit_weights, Options(seed=seed)) for seed in range(SEED_COUNT)], axis=0).tolist()
    results = {
        settings: measure(lda.fit_weights, matrix, *settings)
        for settings in itertools.product(lda.TOPICS, lda.PRIORS, passes)
    }
    best = max(results, key=results.get)
    size = f"{matrix.shape[0]:,} users of {directory.name}"
    note = "{} topics, priors {}, {} passes: the best of {}".format(*best, len(results))
    yield Row("Fit segments", "Python", size, seconds, "s", BASELINE, results[best][1], threshold=2, note=note)
    yield Row("Fit segments: lift", "Python", size, lift, "lift", BASELINE, results[best][0], threshold=1)
