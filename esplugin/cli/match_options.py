"""The options of `match` and `explain`, derived from the fields of `MatchOptions`."""

from inspect import Parameter
from typing import Annotated, Any, get_type_hints

from msgspec.structs import FieldInfo
from typer import Option

from esplugin.cli.option_groups import set_signature, with_options
from esplugin.serving.options import OPTION_FIELDS, MatchArguments, MatchOptions
from indexer.domain.errors import InputError

_REPEATABLE_FLAGS = {"filters": "--filter", "context": "--context", "blocked": "--block"}
_METAVARS = {"filters": "NAME=VALUE", "context": "NAME=VALUE", "blocked": "ADVERTISER", "user": "ID"}
_FIELD_TYPES = get_type_hints(MatchOptions)


def _build_parameter(field: FieldInfo) -> Parameter:
    """A boolean field becomes a flag that inverts its default: `--topic-only`, `--no-spelling`."""
    flag, help_text = f"--{field.name.replace('_', '-')}", field.type.__metadata__[-1].description
    value_type, default = _FIELD_TYPES[field.name], field.default
    if field.name in _REPEATABLE_FLAGS:
        flag, value_type, default = _REPEATABLE_FLAGS[field.name], list[str] | None, None
    elif default is True:
        flag, help_text, default = f"--no-{flag[2:]}", f"Don't {help_text[0].lower()}{help_text[1:]}", False
    option = Option(flag, metavar=_METAVARS.get(field.name), help=help_text)
    return Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[value_type, option])


def _parse_match_options(**arguments: Any) -> MatchArguments:
    for field in OPTION_FIELDS:
        if field.default is True:
            arguments[field.name] = not arguments[field.name]
    for name in ("filters", "context"):
        arguments[name] = _parse_attributes(_REPEATABLE_FLAGS[name], arguments[name] or [])
    return arguments | {"blocked": arguments["blocked"] or []}


def _parse_attributes(flag: str, pairs: list[str]) -> dict[str, list[str]]:
    """A repeated name collects its values, of which any may match."""
    attributes: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if not name.strip() or not value.strip():
            raise InputError(f"{flag} must be NAME=VALUE, such as size=42, got {pair!r}.")
        attributes.setdefault(name.strip().lower(), []).append(value)
    return attributes


set_signature(_parse_match_options, [*map(_build_parameter, OPTION_FIELDS)])
with_match_options = with_options(_parse_match_options, "match_arguments")
