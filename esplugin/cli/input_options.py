"""The options that control how input files are parsed."""

from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

from typer import Option

from esplugin.cli.option_groups import with_options
from indexer.domain.errors import InputError

if TYPE_CHECKING:
    from indexer.readers import Dialect

MapOption = Annotated[
    list[str] | None,
    Option("--map", metavar="FIELD=COLUMN", help="Read a field from this column, as in title=name. Repeatable."),
]
EncodingOption = Annotated[
    str | None, Option(metavar="NAME", help="The encoding of files with no byte-order mark. Default: utf-8.")
]
TimezoneOption = Annotated[
    str | None, Option(metavar="ZONE", help="The time zone of dates with no offset. Default: UTC.")
]
DateOrderOption = Annotated[Literal["dmy", "mdy"] | None, Option(help="The field order of dates such as 01/02/2027.")]
DecimalOption = Annotated[
    Literal["point", "comma"] | None, Option(help="The decimal separator, for numbers such as 1,250.")
]


class InputOptions(TypedDict, total=False):
    """Keyword arguments for a method of `Plugin`."""

    renames: dict[str, str]
    dialect: Dialect


def _parse_text_options(renames: MapOption = None, encoding: EncodingOption = None) -> InputOptions:
    return _parse_record_options(renames, encoding)


def _parse_log_options(
    renames: MapOption = None,
    encoding: EncodingOption = None,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
) -> InputOptions:
    return _parse_record_options(renames, encoding, timezone, date_order)


def _parse_record_options(
    renames: MapOption = None,
    encoding: EncodingOption = None,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
) -> InputOptions:
    options = InputOptions(renames=_parse_renames(renames or []))
    if encoding or timezone or date_order or decimal:  # A command that reads no file must not import the readers.
        from indexer.readers import Dialect

        options["dialect"] = Dialect(
            encoding=encoding or "utf-8", timezone=timezone or "UTC", date_order=date_order, decimal=decimal
        )
    return options


def _parse_renames(pairs: list[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for pair in pairs:
        field, separator, column = pair.partition("=")
        if not field or not separator or field in renames:
            raise InputError(f"--map must be FIELD=COLUMN, such as title=name, once per field, got {pair!r}.")
        renames[field] = column
    return renames


with_text_input_options = with_options(_parse_text_options, "input_options")
with_log_input_options = with_options(_parse_log_options, "input_options")
with_record_input_options = with_options(_parse_record_options, "input_options")
