"""The commands `status`, `layout`, `install` and `doctor`."""

from typing import Annotated, Literal

from typer import Exit, Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.options import JsonOption
from esplugin.cli.output import print_json, print_table
from indexer.domain.errors import InputError

commands = Typer()


@commands.command("status")
@with_connection_options
def print_status(as_json: JsonOption = False) -> None:
    """List the generations of the ads, pages, users and queries."""
    with open_plugin() as plugin:
        generations = plugin.status()
    if as_json:
        print_json(generations)
    elif not generations:
        print(f"Nothing is indexed under the prefix {plugin.prefix}. Run `esplugin index ads FILE`.")
    else:
        rows = [
            [
                generation.kind,
                generation.role,
                f"{generation.documents:,}",
                "yes" if generation.vectors else "no",
                f"{generation.overrides:,}",
                generation.index,
            ]
            for generation in generations
        ]
        print_table(["kind", "role", "documents", "vectors", "overrides", "index"], rows)


@commands.command("layout")
@with_connection_options
def set_layout(
    shards: Annotated[
        int | None, Option(metavar="N", help="The shard count of each large index, from its next rebuild.")
    ] = None,
    replicas: Annotated[
        str | None,
        Option(metavar="N|auto", help="The replica count, applied immediately. auto is 1, or 0 on one node."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show or change the shards and replicas."""
    with open_plugin() as plugin:
        layout = plugin.layout(shards=shards, replicas=None if replicas is None else _parse_replicas(replicas))
    if as_json:
        print_json([layout])
    else:
        print(f"Shards: {layout.shards}, from each index's next rebuild. Replicas: {layout.replicas}.")


@commands.command("install")
@with_connection_options
def install_scripts(as_json: JsonOption = False) -> None:
    """Store the scripts and search templates."""
    with open_plugin() as plugin:
        script_ids = plugin.install()
    if as_json:
        print_json({"id": script_id} for script_id in script_ids)
    else:
        print("\n".join(f"Stored {script_id}" for script_id in script_ids))


@commands.command("doctor")
@with_connection_options
def run_doctor(as_json: JsonOption = False) -> None:
    """Verify that this cluster computes the expected scores."""
    with open_plugin() as plugin:
        checks = plugin.doctor()
    if as_json:
        print_json(checks)
    else:
        rows = [[check.name, "ok" if check.passed else "FAILED", check.detail] for check in checks]
        print_table(["check", "result", "detail"], rows)
    if not all(check.passed for check in checks):
        raise Exit(1)


def _parse_replicas(value: str) -> int | Literal["auto"]:
    try:
        return "auto" if value == "auto" else int(value)
    except ValueError:
        raise InputError(f"--replicas must be an integer or auto, got {value!r}.") from None
