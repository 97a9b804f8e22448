import random
import zlib
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from indexer.models.spelling.evidence import collect_log_evidence
from indexer.numeric.serialization import deserialize_arrays
from tests.support.spelling import build_count_rows, build_log_frame

START = datetime(2026, 1, 1, tzinfo=UTC)


def get_counts(table):
    return {row[:-2]: row[-2:] for row in table.iter_rows()}


@pytest.mark.parametrize("column", ["user", "person"])
@pytest.mark.parametrize("seed", range(3))
def test_counts_equal_distinct_people(column, seed):
    rng, rows, people = random.Random(seed), [], defaultdict(set)
    for _ in range(150):
        person, words = f"p{rng.randrange(12)}", rng.choices("abcdefghijkl", range(1, 13), k=rng.randint(1, 4))
        rows.append({column: person, "query": " ".join(words), "count": rng.randint(1, 5)})
        for ngram in (*zip(words), *pairwise(words)):
            people[ngram].add(person)
    evidence = collect_log_evidence([build_log_frame(rows)])
    actual = get_counts(evidence.words) | get_counts(evidence.bigrams)
    min_count = 3 if column == "person" else 1
    expected = {ngram: len(group) for ngram, group in people.items() if len(group) >= min_count}
    assert {ngram: count for ngram, (count, _) in actual.items()} == expected
    assert all(1 <= weight <= count for count, weight in actual.values())


def test_one_user_with_many_query_variants_adds_one_to_count_and_weight():
    variants = [{"user": "one", "query": f"cheap tint {number}"} for number in range(100)]
    evidence = collect_log_evidence([build_log_frame(build_count_rows({"cheap tint": 100}) + variants)])
    assert get_counts(evidence.bigrams)["cheap", "tint"] == get_counts(evidence.words)["tint",] == (101, 11)


def test_two_clients_claiming_many_users_leave_no_evidence():
    rows = [
        {"person": client, "user": f"{client}{number}", "query": query, "time": START + timedelta(minutes=minute)}
        for client in ("client:a", "client:b")
        for number in range(20)
        for minute, query in enumerate(("ottoline brackenbery", "ottoline brackenbury"), 10 * number)
    ]
    evidence = collect_log_evidence([build_log_frame(rows)])
    assert [len(table) for table in evidence if not isinstance(table, int)] == [0] * 6


def test_user_in_both_log_and_events_index_counts_once():
    rows = [{"user": "a", "query": "tent"}, {"user": "a", "person": "user:a", "query": "tent"}]
    evidence = collect_log_evidence([build_log_frame(rows)])
    assert (evidence.search_count, evidence.words.rows()) == (1, [("tent", 1, 1)])


def test_to_bytes_uses_stored_table_and_column_names():
    arrays, _ = deserialize_arrays(collect_log_evidence(()).to_bytes())
    assert {key: zlib.decompress(array.data).decode().strip() for key, array in arrays.items()} == {
        "words": "word,count,weight",
        "pairs": "first,second,count,weight",
        "public_words": "word",
        "queries": "query,count",
        "rewrites": "typed,meant,count",
        "marks": "word,mark",
    }


@pytest.mark.parametrize(("column", "expected"), [("user", 507), ("person", 107)])
def test_search_count_is_capped_only_for_callers_of_the_service(column, expected):
    rows = [{column: "one", "query": f"tent {number}"} for number in range(500)]
    assert collect_log_evidence([build_log_frame(rows + build_count_rows({"tent": 7}))]).search_count == expected
