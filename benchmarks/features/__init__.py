"""One module per feature. Its `run_benchmark(context)` yields each row as soon as it is measured."""
