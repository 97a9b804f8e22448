"""Whole commands, including interpreter start-up."""

from benchmarks.measurement import measure_cold_start
from benchmarks.rows import Row

COMMANDS = {
    ("match", "--page", "page1"): 1,
    ("match", "--query", "usb cable"): None,
    ("match", "--text", "The kettle boils fast, but its lid is hard to open."): None,
    ("status",): None,
}
"""The threshold of each command, in seconds."""


def run_benchmark(context):
    for index, (inventory, plugin) in enumerate(context.iter_inventories()):
        if not index:
            yield Row(
                "`--help`",
                "command",
                "",
                measure_cold_start(plugin, context.scale.run_count, "--help"),
                "s",
                threshold=0.3,
            )
        for arguments, threshold in COMMANDS.items():
            seconds = measure_cold_start(plugin, context.scale.run_count, *arguments)
            yield Row(f"`{' '.join(arguments[:2])}`", "command", inventory.size, seconds, "s", threshold=threshold)
