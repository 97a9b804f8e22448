from pathlib import Path
from types import SimpleNamespace

import pytest

from indexer.domain.records import Ad
from indexer.readers import Dialect, Entry, RecordReader, Row, SourceLocation, Supplement, read_entries


@pytest.fixture
def save_file(tmp_path):
    def save_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save_file


@pytest.fixture
def load_records(save_file):
    """Return a function that reads a file's records, with `(line, reason)` for each rejected row."""

    def load_records(name, content, record_type=Ad, **options):
        return [
            item.record if isinstance(item, Entry) else (item.location.line, item.reason)
            for item in read_entries(record_type, save_file(name, content), **options)
        ]

    return load_records


@pytest.fixture
def parse_ad():
    """Return a function that parses an ad with an id, a title and `fields`, or returns the reason for rejection."""

    def parse_ad(fields, renames=None, **dialect):
        row = Row(SourceLocation("row"), {"id": "1", "title": "Tea"} | fields)
        [item] = read_entries(Ad, [row], renames=renames or {}, dialect=Dialect(**dialect))
        return item.record if isinstance(item, Entry) else item.reason

    return parse_ad


@pytest.fixture
def sample_directory():
    """Model-written files in the vendors' formats."""
    return Path(__file__).parent / "samples"


@pytest.fixture
def read_files(save_file):
    """Return a function that reads files together. Each is a path, or the content of a CSV file."""

    def read_files(*files, renames=None, dialect=None, **supplement):
        paths = [
            file if isinstance(file, Path) else save_file(f"{index}.csv", file) for index, file in enumerate(files)
        ]
        reader = RecordReader(Ad, renames or {}, dialect or Dialect(), Supplement(**supplement))
        entries = list(reader.iter_entries((path, None) for path in paths))
        return SimpleNamespace(
            ads=[item.record for item in entries if isinstance(item, Entry)],
            rejects=[(item.location.line, item.reason) for item in entries if not isinstance(item, Entry)],
            notes="\n".join(reader.notes),
            summaries=reader.summaries,
            covered_feeds=reader.covered_feeds,
            covered_campaigns=reader.covered_campaigns,
            covered_ad_groups=reader.covered_ad_groups,
        )

    return read_files
