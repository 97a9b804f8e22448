"""Builds Kibana saved objects from the files of `mappings/kibana`, and installs them."""

import os
from collections import Counter
from pathlib import Path

import msgspec

from esplugin.config import get_kibana_url
from esplugin.reporting.kibana.objects import build_saved_objects
from esplugin.reporting.kibana.upload import import_saved_objects
from indexer.domain.errors import InputError

__all__ = ["KibanaInstallResult", "install_saved_objects"]


class KibanaInstallResult(msgspec.Struct, frozen=True, kw_only=True):
    """The numbers of saved objects, and where they were imported or written."""

    data_views: int
    searches: int
    dashboard: str | None
    """The dashboard's URL, if the objects were imported."""
    file: str | None


def install_saved_objects(
    prefix: str, *, url: str | None = None, file: str | os.PathLike[str] | None = None
) -> KibanaInstallResult:
    """Write the objects to `file`, import them at `url`, or both. With neither, `url` is ESPLUGIN_KIBANA_URL.

    Raise `InputError` for a missing or invalid destination, and `EngineError` if the import fails.
    """
    if not url and not file and not (url := get_kibana_url()):
        raise InputError("Give Kibana's URL, such as http://127.0.0.1:5601, or a --file to write the objects to.")
    objects = build_saved_objects(prefix)
    ndjson = msgspec.json.Encoder().encode_lines(objects)
    if file:
        _write_ndjson(Path(file), ndjson)
    counts = Counter(saved_object["type"] for saved_object in objects)
    return KibanaInstallResult(
        data_views=counts["index-pattern"],
        searches=counts["search"],
        dashboard=import_saved_objects(url, ndjson, f"{prefix}-dashboard") if url else None,
        file=os.fspath(file) if file else None,
    )


def _write_ndjson(file: Path, ndjson: bytes) -> None:
    if file.suffix.lower() != ".ndjson":
        raise InputError(f"Kibana imports only files whose names end in .ndjson, and {file} doesn't.")
    try:
        file.write_bytes(ndjson)
    except OSError as error:
        raise InputError(f"Can't write {file}: {error.strerror}.") from None
