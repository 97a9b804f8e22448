import msgspec

from indexer.domain.records import Ad, Query
from indexer.readers import Reject, read_entries


def test_reading_continues_after_invalid_lines(save_file):
    lines = ['{"id": 1, "title": "Tea", "price": 19.90}', "", '{"id": 2,', "[3]", '{"id": 4}', '{"a":' * 100_000]
    entry, *rejects = read_entries(Ad, save_file("ads.jsonl", "\n".join(lines)))
    assert entry.record == Ad(id="1", title="Tea", price="19.90")
    assert [(item.location.line, item.row) for item in rejects] == [
        (3, lines[2]),
        (4, "[3]"),
        (5, {"id": 4}),
        (6, lines[5]),
    ]
    for item, reason in zip(
        rejects, ["valid JSON", "JSON object", "title is missing", "nested too deeply"], strict=True
    ):
        assert reason in item.reason


def test_unencodable_values_are_sanitized_in_records_and_rejects(save_file):
    fields = r'"title": "Te\u0000a \ud83d", "note\udc00": [NaN, 1e999, 123456789012345678901234567890]'
    entry, reject = read_entries(Ad, save_file("ads.jsonl", f'{{"id": "1", {fields}}}\n{{"id": "\\ud83d", {fields}}}'))
    assert entry.record.title == "Tea \ufffd"
    assert entry.record.extra == {"note\ufffd": [None, None, "123456789012345678901234567890"]}
    assert isinstance(reject, Reject)
    assert b"surrogate" in msgspec.json.encode(reject)


def test_deep_extras_are_rejected(load_records):
    content = '{"id": 1, "title": "Tea", "a": ' + "[" * 40 + "]" * 40 + "}"
    assert load_records("ads.jsonl", content) == [(1, "an extra field is nested more than 32 deep")]


def test_queries_drop_unknown_fields(load_records):
    assert load_records("queries.jsonl", '{"qid": 7, "query": "tea", "lang": "en"}', Query) == [
        Query(id="7", text="tea")
    ]
