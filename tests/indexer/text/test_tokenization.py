from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.text.tokenization import tokenize_words


@settings(derandomize=True)
@given(st.text(st.characters(codec="ascii")))
def test_tokenize_words_ascii_and_unicode_paths_agree(text):
    assert tokenize_words(f"{text} É") == [*tokenize_words(text), "é"]
