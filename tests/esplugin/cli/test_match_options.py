import pytest
from typer import Typer
from typer.main import get_command
from typer.testing import CliRunner

from esplugin.cli import app as cli_app
from esplugin.cli.match_options import with_match_options
from esplugin.serving.options import MatchOptions


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("", MatchOptions()),
        ("--size 5 --ranker lm --floor 0 --window 9", MatchOptions(size=5, ranker="lm", floor=0.0, window=9)),
        ("--reserve 0.5 --per-advertiser 1 --user u1", MatchOptions(reserve=0.5, per_advertiser=1, user="u1")),
        ("--no-spelling --topic-only", MatchOptions(spelling=False, topic_only=True)),
        ("--require-phrase --block A --block B", MatchOptions(require_phrase=True, blocked=["A", "B"])),
        ("--filter Size=2 --filter size=a=b", MatchOptions(filters={"size": ["2", "a=b"]})),
        ("--context city=Lyon", MatchOptions(context={"city": ["Lyon"]})),
    ],
)
def test_flags_are_parsed_into_match_options(command_line, expected):
    app, actual = Typer(), []

    @app.command()
    @with_match_options
    def record_options(match_arguments):
        actual.append(MatchOptions(**match_arguments))

    CliRunner().invoke(app, command_line, catch_exceptions=False)
    assert actual == [expected]


def test_every_match_option_has_help_text():
    assert [option.name for option in get_command(cli_app).commands["match"].params if not option.help] == []
