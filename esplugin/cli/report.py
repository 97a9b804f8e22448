"""The command `report`."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.options import CsvOption, JsonOption
from esplugin.cli.output import print_csv, print_json, print_table

if TYPE_CHECKING:
    from esplugin.reporting.report import ReportRow

_DATE_FORMATS = ["%Y-%m-%d"]

commands = Typer()


@commands.command("report")
@with_connection_options
def print_report(
    since: Annotated[
        datetime | None, Option(formats=_DATE_FORMATS, metavar="YYYY-MM-DD", help="The first day, inclusive.")
    ] = None,
    until: Annotated[
        datetime | None, Option(formats=_DATE_FORMATS, metavar="YYYY-MM-DD", help="The last day, inclusive.")
    ] = None,
    advertiser: Annotated[str | None, Option(metavar="NAME", help="Include only this advertiser.")] = None,
    timezone: Annotated[str, Option(metavar="ZONE", help="The time zone of the day boundaries.")] = "UTC",
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Show impressions, clicks and spend, by advertiser and day."""
    first_day, last_day = since.date() if since else None, until.date() if until else None
    with open_plugin() as plugin:
        rows = plugin.report(since=first_day, until=last_day, advertiser=advertiser, timezone=timezone)
    if as_csv:
        print_csv(rows)
    elif as_json:
        print_json(rows)
    elif rows:
        cells = [[str(row.day), row.advertiser or "(none)", *_format_totals([row])] for row in rows]
        print_table(
            ["day", "advertiser", "impressions", "clicks", "spend"], [*cells, ["total", "", *_format_totals(rows)]]
        )
    elif since or until or advertiser:
        print("No impression or click was counted for that period and advertiser.")
    else:
        print("No impression or click has been counted. `esplugin serve` accepts them at POST /events.")


def _format_totals(rows: Sequence[ReportRow]) -> list[str]:
    return [
        f"{sum(row.impressions for row in rows):,}",
        f"{sum(row.clicks for row in rows):,}",
        f"{sum(row.spend for row in rows):,.2f}",
    ]
