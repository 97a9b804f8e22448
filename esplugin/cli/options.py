"""Individual options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

PAGES_FILE_HELP = "A file of pages, indexed or not, or a directory of HTML files."

JsonOption = Annotated[bool, Option("--json", help="Print JSON Lines.")]
CsvOption = Annotated[bool, Option("--csv", help="Print CSV, with spreadsheet formulas escaped.")]
PortOption = Annotated[int | None, Option(help="The local node's port; 0 selects a free one. Default: 9280.")]
PageOption = Annotated[str | None, Option(metavar="ID_OR_URL", help="An indexed page.")]
TextOption = Annotated[str | None, Option("--text", metavar="TEXT", help="Text to analyze as a page.")]
PagesFileOption = Annotated[Path | None, Option(metavar="FILE", help=PAGES_FILE_HELP)]
QueriesFileOption = Annotated[
    Path | None, Option(metavar="FILE", help="A file of queries, each with an id and a text.")
]
LogFilesArgument = Annotated[
    list[Path] | None,
    Argument(metavar="[LOG]...", help="Event logs, query counts, lists of queries or UBI. Default: the events index."),
]
PlotOption = Annotated[Path, Option(metavar="FILE", help="The output file of the plot. Its suffix selects the format.")]
