"""Parsing options that can't be inferred from a file."""

from datetime import UTC, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

import webencodings
from msgspec import Struct

from indexer.domain.errors import InputError


class Dialect(Struct, frozen=True, kw_only=True):
    """The encoding, time zone, date order and decimal separator of a source. An invalid one raises `InputError`."""

    encoding: str = "utf-8"
    """For files without a byte-order mark."""
    timezone: str = "UTC"
    """For dates without a zone."""
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    localised: bool = False
    """Whether a plain `1.234` is ambiguous too. It is set automatically for a semicolon-separated table."""

    def __post_init__(self) -> None:
        if webencodings.lookup(self.encoding) is None:
            raise InputError(f"--encoding {self.encoding!r} is unknown; use a name such as windows-1252 or utf-16le")
        if self.date_order not in ("dmy", "mdy", None):
            raise InputError(f"--date-order must be dmy or mdy, got {self.date_order!r}")
        if self.decimal not in ("point", "comma", None):
            raise InputError(f"--decimal must be point or comma, got {self.decimal!r}")
        try:
            self.get_zone()
        except KeyError, ValueError, OSError:
            raise InputError(f"--timezone {self.timezone!r} is unknown; use a name such as Europe/Paris") from None

    def is_utf16(self) -> bool:
        """Return whether `encoding` is UTF-16, in either byte order."""
        return bool((encoding := webencodings.lookup(self.encoding)) and encoding.name.startswith("utf-16"))

    def get_zone(self) -> tzinfo:
        """Return `timezone` as a `tzinfo`."""
        return UTC if self.timezone.upper() == "UTC" else ZoneInfo(self.timezone)
