"""The reference documents every public name, and no page mentions one that does not exist."""

import inspect
import json
import re
from fnmatch import fnmatch

import pytest
from typer.main import get_command

from esplugin import Dialect, Plugin
from esplugin.cli import EXIT_STATUSES, app
from esplugin.service.app import create_app
from esplugin.service.settings import ServiceSettings
from esplugin.serving.explanation import CHECK_MESSAGES
from esplugin.serving.options import MatchOptions
from indexer.domain.records import Ad
from indexer.readers.schemas import get_schema
from indexer.storage import definitions, scripts
from tests.docs.manual import PAGES, ROOT, ManualPage, find_code_spans

REFERENCE = ManualPage("docs/reference.md")


def _iter_commands(group, *parent_names):
    for name, command in group.commands.items():
        if not hasattr(command, "commands") or command.invoke_without_command:
            yield " ".join([*parent_names, name]), command
        if hasattr(command, "commands"):
            yield from _iter_commands(command, *parent_names, name)


COMMANDS = dict(_iter_commands(get_command(app)))
OPTIONS = {
    (name, flag): option
    for name, command in COMMANDS.items()
    for option in command.params
    for flag in option.opts
    if flag.startswith("--")
}


def _parse_command_name(usage):
    """Return `learn spelling` for `learn spelling LOG...`."""
    return max((name for name in COMMANDS if f"{usage} ".startswith(f"{name} ")), key=len, default=usage)


def _iter_documented_options():
    """Yield each (command, flag) of the reference, with its table row."""
    for row in REFERENCE.get_rows("Option"):
        commands_by_pattern = {
            pattern: {name for name in COMMANDS if fnmatch(name, pattern)} for pattern in find_code_spans(row[1])
        }
        assert all(commands_by_pattern.values()), row
        commands = set().union(*commands_by_pattern.values())
        for command in COMMANDS.keys() - commands if row[1].startswith("All but") else commands:
            for usage in find_code_spans(row[0]):
                yield (command, usage.split()[0]), row


def _find_settings(*directories):
    code = "".join(
        file.read_text(encoding="utf-8") for directory in directories for file in (ROOT / directory).rglob("*.py")
    )
    return set(re.findall(r"ESPLUGIN_[A-Z_]*[A-Z]\b", code))


def test_every_command_is_listed():
    assert {_parse_command_name(usage) for usage in REFERENCE.get_names("Command")} == COMMANDS.keys()


def test_every_option_is_listed_for_the_commands_that_have_it():
    assert dict(_iter_documented_options()).keys() == OPTIONS.keys()


def test_documented_option_defaults_equal_actual_defaults():
    for key, row in _iter_documented_options():
        default = OPTIONS[key].default
        if default is not None and not isinstance(default, bool):
            assert (f"{default:g}" if isinstance(default, float) else str(default)) in find_code_spans(row[2]), key


def test_every_setting_is_listed():
    assert REFERENCE.get_names("Setting") == _find_settings("esplugin", "indexer")


def test_every_exit_status_is_listed():
    documented = {error: int(row[0]) for row in REFERENCE.get_rows("Exit status") for error in find_code_spans(row[1])}
    assert documented == {error.__name__: status for error, status in EXIT_STATUSES.items()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_mentions_only_existing_commands_options_and_settings(page):
    flags = {flag for _, flag in OPTIONS} | {"--help"}
    # `esplugin > indexer` describes the order of imports.
    groups = {name.split()[0] for name in COMMANDS} | {"COMMAND", "--help", ">"}
    for span in find_code_spans(page.prose):
        usage = span.removeprefix("esplugin ")
        assert usage == span or usage.split()[0] in groups, span
        if (command := _parse_command_name(usage)) in COMMANDS:
            assert all((command, flag) in OPTIONS for flag in re.findall(r"--(?!help)[a-z-]+", span)), span
        elif span.startswith("--"):
            assert set(re.findall(r"--[a-z-]+", span)) <= flags, span
    assert set(re.findall(r"ESPLUGIN_[A-Z_]*[A-Z]\b", page.text)) <= _find_settings("esplugin", "indexer", "tests")


def test_every_method_is_listed_with_its_parameters():
    page = ManualPage("docs/python.md")
    documented = dict(re.fullmatch(r"(\w+)\((.*)\)", call).groups() for call in page.get_names("Method"))
    methods = {name: method for name, method in inspect.getmembers(Plugin, inspect.isfunction) if name[0] != "_"}
    assert documented.keys() == methods.keys()
    for name, method in methods.items():
        assert re.findall(r"\w+", documented[name]) == [*inspect.signature(method).parameters][1:], name
    assert page.get_names("Argument") == inspect.signature(Plugin).parameters.keys()
    assert page.get_names("Option") == set(MatchOptions.__struct_fields__)


@pytest.mark.parametrize("index", ["ads", "pages", "users", "queries", "events"])
def test_every_field_is_listed(index):
    fields = json.loads(definitions.load_definition(f"indices/{index}.json"))["mappings"]["properties"]
    assert ManualPage("docs/fields.md").get_names(f"Field of {index}") == fields.keys()


def test_every_field_of_an_input_ad_is_listed():
    documented = {name for row in ManualPage("docs/input.md").get_rows("Ad") for name in re.findall(r"\w+", row[0])}
    assert documented == get_schema(Ad, Dialect()).fields.keys()


def test_every_template_parameter_is_listed():
    source = "".join(
        scripts.load_template_source("prefix", name) for name in scripts.TEMPLATE_NAMES if name.startswith("match")
    )
    page, used = ManualPage("docs/template.md"), set(re.findall(r"\{\{[#^]?(\w+)\}\}", source))
    documented, described = (
        page.get_names("Parameter"),
        " ".join(find_code_spans(" ".join(row[-1] for row in page.get_rows("Parameter")))),
    )
    assert documented <= used
    assert used - documented <= set(re.findall(r'"(\w+)":', described))  # The keys within a parameter.


def test_every_eligibility_check_is_listed():
    assert ManualPage("docs/auction.md").get_names("Check") == CHECK_MESSAGES.keys()


def test_every_route_is_listed(plugin):
    routes = [
        route
        for route in create_app(plugin, ServiceSettings()).routes
        if not re.search(r"\.(css|js|svg|html)$", route.path)
    ]
    served = {f"{method} {route.path}" for route in routes for method in route.methods - {"HEAD", "OPTIONS"}}
    assert ManualPage("docs/service.md").get_names("Route") == served
