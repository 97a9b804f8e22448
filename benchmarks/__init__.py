"""Benchmarks of every feature against a baseline, in one table. See `python -m benchmarks --help`."""

import indexer  # noqa: F401  Disables telemetry before a baseline imports onnxruntime.
