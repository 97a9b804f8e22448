"""The rows of an `esplugin learn` command: its time and its memory."""

from benchmarks.rows import Row, format_target_size


def build_learning_rows(learner, measurement, count, unit, *, target_count, max_seconds, max_gigabytes, note=""):
    """Yield the time and memory rows. The thresholds apply to an input of `target_count`."""
    size, target_size = f"{count:,} {unit}", format_target_size(target_count, count, unit)
    note = "; ".join(filter(None, [f"{measurement.cpu_seconds:.0f} s of our CPU", note]))
    yield Row(
        f"Learn {learner}",
        "command",
        size,
        measurement.seconds,
        "s",
        threshold=max_seconds,
        target_size=target_size,
        note=note,
    )
    yield Row(
        f"Learn {learner}: peak memory",
        "command",
        size,
        measurement.result[1] / 1024,
        "GB",
        threshold=max_gigabytes,
        target_size=target_size,
    )
