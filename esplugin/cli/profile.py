"""The command `profile`, which shows the analysis of a page."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.input_options import InputOptions, with_text_input_options
from esplugin.cli.options import PAGES_FILE_HELP, JsonOption, PageOption, TextOption
from esplugin.cli.output import print_json, strip_control_characters
from indexer.domain.errors import InputError

if TYPE_CHECKING:
    from rich.table import Table

    from indexer.models.profiles.profile import Profile

_STAGE_DESCRIPTIONS = {
    "intention": "what the author wants",
    "positive": "what the author likes",
    "neutral": "what the page discusses",
    "interests": "the author's standing interests, from their other pages",
    "category": "the page's category",
}
_STANCE_MARKERS = {"intention": ">", "positive": "+", "negative": "-"}
"""Redundant with the colours, for piped output and colour-blind users."""
_STANCE_STYLES = {"intention": "bold blue", "positive": "green", "negative": "red"}
_PIPED_OUTPUT_WIDTH = 120

commands = Typer()


@commands.command("profile")
@with_connection_options
@with_text_input_options
def profile_pages(
    *,
    file: Annotated[Path | None, Argument(help=PAGES_FILE_HELP)] = None,
    page: PageOption = None,
    text: TextOption = None,
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Show a page's terms, intentions, sentiment and brand safety."""
    source_count = sum(source is not None for source in (file, page, text))
    if source_count != 1:
        raise InputError(f"Pass exactly one of FILE, --page and --text, got {source_count}.")
    with open_plugin() as plugin:
        pages = file if text is None else [{"id": "text", "text": text}]
        profiles = plugin.profile(pages, page=page, **input_options)
        if as_json:
            print_json(profiles)
            return
        for profile in profiles:
            _print_profile(profile)
    print(", ".join(f"{marker} {stance}" for stance, marker in _STANCE_MARKERS.items()))


def _print_profile(profile: Profile) -> None:
    from rich.console import Console
    from rich.text import Text

    summary = _build_grid([(label, text, "") for label, text in _summarize_profile(profile).items() if text])
    sentences = _build_grid(
        [
            (_STANCE_MARKERS.get(sentence.stance, " "), sentence.text, _STANCE_STYLES.get(sentence.stance, ""))
            for sentence in profile.sentences
        ]
    )
    console = Console(width=None if sys.stdout.isatty() else _PIPED_OUTPUT_WIDTH)
    for renderable in (Text(strip_control_characters(profile.id), "bold"), summary, "", sentences, ""):
        console.print(renderable)


def _build_grid(rows: list[tuple[str, str, str]]) -> Table:
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for label, text, style in rows:
        table.add_row(Text(label, style), Text(strip_control_characters(" ".join(text.split())), style))
    return table


def _summarize_profile(profile: Profile) -> dict[str, str]:
    stage = f"{profile.stage}: {_STAGE_DESCRIPTIONS[profile.stage]}"
    if profile.stage == "category":
        stage += f", {profile.category}" if profile.category else ", but it has none"
    verdict = "yes, so it gets no ads" if profile.sensitive else "no"
    is_overridden = profile.sensitive != (profile.gravity >= 0.5)
    return {
        "Sensitive": f"{verdict} ({'the publisher overruled ' if is_overridden else ''}gravity {profile.gravity:.2f})",
        "Language": "" if profile.language == "en" else f"{profile.language}, so it is matched by its words alone",
        "Stage": stage,
        "Wants": " ".join(profile.wants),
        "Terms": ", ".join(f"{term} {weight:.2f}" for term, weight in profile.terms.items()),
        "From ads": ", ".join(profile.expansion),
        "Avoid": ", ".join(profile.avoid),
    }
