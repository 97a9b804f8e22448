"""A row of the results table: a measurement, its baseline and its thresholds."""

import msgspec

LESS_IS_BETTER = {"s", "ms", "µs", "KB", "MB", "GB", "faults"}


_JSON_KEYS = {
    "title": "what",
    "value": "ours",
    "baseline": "peer",
    "baseline_value": "theirs",
    "threshold": "must",
    "target": "aim",
    "target_size": "set_for",
}
"""The keys of a `--rows` file, where they differ from the field names."""


class Row(msgspec.Struct, frozen=True, omit_defaults=True, rename=_JSON_KEYS):
    """One measurement, optionally compared with a baseline."""

    title: str
    interface: str
    size: str
    value: float
    unit: str
    baseline: str = ""
    baseline_value: float | None = None
    threshold: float | None = None
    """Like `target`: the minimum ratio if there is a baseline, and otherwise the worst acceptable value."""
    target: float | None = None
    target_size: str = ""
    """The input size to which `threshold` and `target` apply, if it is larger than this row's."""
    note: str = ""
    feature: str = ""

    @property
    def ratio(self):
        """The improvement factor over the baseline, above 1 if better, or None without a baseline."""
        return None if self.baseline_value is None else self._compute_ratio(self.baseline_value)

    def compute_margin(self, target):
        """Return a factor that is at least 1 if `target` is met."""
        return self._compute_ratio(target) if self.baseline_value is None else self.ratio / target

    def _compute_ratio(self, reference):
        numerator, denominator = (reference, self.value) if self.unit in LESS_IS_BETTER else (self.value, reference)
        return numerator / denominator if denominator else float("inf") if numerator else 1.0


def format_target_size(target_count, count, unit):
    """Return the `target_size` of a row measured at `count`, which is "" if that reaches `target_count`."""
    return "" if count >= target_count else f"{target_count:,} {unit}"


def read_rows(file):
    """Read a rows file. A repeated row has its last values, in its first position."""
    rows = msgspec.json.Decoder(Row).decode_lines(file.read_bytes())
    return list({(row.title, row.interface, row.size, row.unit, row.baseline): row for row in rows}.values())
