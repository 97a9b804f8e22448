import pytest

from indexer.domain.errors import InputError
from indexer.readers.labels.taxonomy import read_taxonomy

IAB_TSV = (
    "Relational ID System\t\t\tContent Taxonomy v3.1 Tiered Categories\t\t\t\tExtension\r\n"
    "Unique ID\tParent\tName\tTier 1\tTier 2\tTier 3\tTier 4\t\r\n"
    "1\t\tSports\tSports\t\t\t\t\r\n"
    'a2\t1\t"Golf, Mini"\tSports\t"Golf, Mini"\t\t\tSCD\r\n'
    "\r\n"
    "3\t\tTravel\tTravel\r\n"
)
PLAIN_LIST = "\ufeff# Sections\nTravel\n\n12 - Sports>Golf,  Mini \nSports\nTravel\n"
REVERSED_TIERS_CSV = "Our sections\n\n\n\nTier 2;Tier 1\n;Sports\nGolf, Mini;Sports\n;Travel\n"
SINGLE_COLUMN_CSV = 'Category\nTravel\nSports\n"Sports > Golf, Mini"\n'


@pytest.mark.parametrize(
    "content",
    [
        IAB_TSV,
        IAB_TSV.replace("\t", ","),
        IAB_TSV.partition("\n")[2],
        PLAIN_LIST,
        REVERSED_TIERS_CSV,
        SINGLE_COLUMN_CSV,
    ],
)
def test_all_formats_yield_same_paths(content, tmp_path):
    (file := tmp_path / "taxonomy").write_bytes(content.encode())
    assert read_taxonomy(file) == ["Sports", "Sports > Golf, Mini", "Travel"]


@pytest.mark.parametrize(
    ("lines", "expected_error"),
    [
        (["Sports", "Sports"], "at least two"),
        (["Sports", "1\tGolf"], "line 2: this is a table"),
        (["Sports", "x" * 9_000], "line 2: the category is longer"),
        (map(str, range(10**9)), "line 10001: there are more than"),
    ],
)
def test_invalid_taxonomy_raises_input_error(lines, expected_error):
    with pytest.raises(InputError, match=expected_error):
        read_taxonomy(lines)
