import json
import random

import pytest

from indexer.domain.errors import InputError
from indexer.domain.records import Ad
from indexer.readers import Reject, read_entries
from indexer.readers.formats import json_document
from indexer.readers.formats.json_document import read_json_document

ADS = [{"id": "a", "title": "Tea", "bid": 0.5}, {"id": "b", "title": 'Tent ], "big"', "keywords": ["[tent] ** 2"]}]
LAYOUTS = {
    "one line": json.dumps,
    "indented": lambda rows: json.dumps(rows, indent=2),
    "on Windows": lambda rows: "\ufeff\r\n" + json.dumps(rows, indent="\t").replace("\n", "\r\n"),
    "an entry a line": lambda rows: "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n",
    "as jq prints": lambda rows: "".join(json.dumps(row, indent=2) + "\n" for row in rows),
    "lists joined": lambda rows: "\n".join(json.dumps([row]) for row in rows) + "[]",
}


@pytest.mark.parametrize("name", ["ads.json", "ads"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_yields_same_ads_as_json_lines(load_records, layout, name):
    assert load_records(name, LAYOUTS[layout](ADS)) == load_records("ads.jsonl", "\n".join(map(json.dumps, ADS)))


@pytest.mark.parametrize("seed", range(20))
def test_entries_and_lines_are_independent_of_buffer_size(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(json_document, "CHUNK_BYTES", rng.randint(1, 60))
    rows = [{"id": n, "more": [{"text": '"]},\n' * rng.randint(0, 9)}] * rng.randint(0, 9)} for n in range(30)]
    lines = json.dumps(rows, indent=1).splitlines(keepends=True)
    actual = list(read_json_document("ads.json", lines))
    assert [row.fields for row in actual] == rows
    assert [row.location.line for row in actual] == [n for n, line in enumerate(lines, 1) if line == " {\n"]


def test_array_truncated_anywhere_raises_input_error():
    text = json.dumps(ADS, indent=1)
    for end in range(1, len(text)):
        with pytest.raises(InputError, match=r"ads\.json, line \d+: "):
            list(read_json_document("ads.json", text[:end].splitlines(keepends=True)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n{"id": 1,\n"title": Tea}]', "line 3: bad JSON"),
        ('[\n{"id": 1, "title": "Tea"}\n{"id": 2}]', "line 3: a comma"),
        ('[\n\n{"id": 1,\n"title": "Te', "line 3: the file ends"),
        ("[\n" + "[" * 500_000, "line 2: the entry is nested too deeply"),
    ],
    ids=["value", "comma", "end", "depth"],
)
def test_invalid_json_is_reported_with_line(load_records, content, message):
    with pytest.raises(InputError, match=message):
        load_records("ads.json", content)


def test_non_object_entry_is_rejected_alone(save_file):
    reject, entry = read_entries(Ad, save_file("ads.json", '[\n"Tea",\n{"id": 1, "title": "Tea"}]'))
    assert isinstance(reject, Reject)
    assert (reject.location.line, reject.reason, entry.record.title) == (2, "the entry isn't a JSON object", "Tea")
