import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.text.languages import detect_language
from indexer.text.sentences import MAX_CLAUSE_WORDS, split_clauses, split_sentences
from indexer.text.tokenization import tokenize_words


def split_text(text):
    return [
        [text[start:end].strip() for start, end in split_clauses(text, span)]
        for span in split_sentences(text, 0, len(text))
    ]


@pytest.mark.parametrize(
    "expected",
    [
        [["Dr. Lee paid $3.50 at J. Smith's."], ['"Why?"'], ["Nobody knew!"]],
        [["It looks smart,", "but the zip broke."], ["Anything but that will do."]],
        [["Although it is cheap,", "it works well."]],
        [["The old one leaks and", "I need a new kettle."]],
        [["A line that was\nonly wrapped."]],
    ],
)
def test_split_clauses_splits_at_contrast_and_not_at_abbreviation(expected):
    assert split_text(" ".join(clause for sentence in expected for clause in sentence)) == expected


@settings(derandomize=True)
@given(
    st.lists(st.sampled_from(["tent", "but", ".", ",", "\n", "I'm", "Mr.", "茶。", "a " * 30]) | st.text(max_size=3))
)
def test_split_clauses_partitions_words_into_bounded_clauses(fragments):
    text = " ".join(fragments)
    clauses = [clause for sentence in split_text(text) for clause in sentence]
    assert [char for clause in clauses for char in clause if char.isalnum()] == [
        char for char in text if char.isalnum()
    ]
    assert all(len(clause.split()) <= MAX_CLAUSE_WORDS or not clause.isprintable() for clause in clauses)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("We took the tent to the lake", "en"),
        ("Vessarino Uno XK-450 portafilter gasket, Orrowmill burrs", "en"),
        ("Wir haben das Zelt an den See mitgenommen und es war nicht dicht", "de"),
        ("Llevamos la tienda de campaña al lago y no fue una buena idea", "es"),
        ("Мы взяли палатку на озеро и не пожалели об этом", "ru"),
    ],
)
def test_detect_language_returns_language_code(text, language):
    assert detect_language(tokenize_words(text)) == language
