import pytest

from indexer.domain.errors import InputError
from indexer.domain.records import Qrel
from indexer.readers import read_qrels


@pytest.mark.parametrize(
    "content",
    [
        "# Spring\nq1 0 007 2\n\nq2\tQ0\ta2\t0\nq1 0 007 2\n",
        "Page ID;Ad ID;Relevance\nq1;007;2,0\nq2;a2;0\n",
        "query-id\tcorpus-id\tscore\nq1\t007\t2\nq2\ta2\t0\n",
        '{"query_id": "q1", "ad_id": "007", "grade": 2}\n{"query_id": "q2", "ad_id": "a2", "grade": 0}\n',
    ],
)
def test_all_formats_yield_same_qrels(save_file, content):
    assert read_qrels(save_file("test.qrels", content)) == [
        Qrel(query_id="q1", ad_id="007", grade=2),
        Qrel(query_id="q2", ad_id="a2", grade=0),
    ]


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ("q1 0 a1 1\nq1 a2 1\n", "line 2: expected `QUERY 0 AD GRADE`"),
        ("q1 Q0 a1 1 0.93 run\n", "line 1: expected `QUERY 0 AD GRADE`"),
        ("q1 0 a1 0.5\n", "line 1: grade '0.5' isn't an integer"),
        ("q1 0 a1 100000\nq1 0 a2 100001\n", "line 2: grade '100001' isn't between -100,000 and 100,000"),
        ("q1 0 a1 1\nq1 0 a1 2\n", "line 2: a1 already has grade 1"),
        ("query_id,ad_id,grade\n", "no judgments"),
        ("", "no judgments"),
    ],
)
def test_invalid_qrels_raise_input_error(save_file, content, expected_error):
    with pytest.raises(InputError, match=expected_error):
        read_qrels(save_file("qrels.txt", content))
