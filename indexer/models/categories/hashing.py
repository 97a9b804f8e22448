"""Feature hashing (Weinberger et al., 2009): texts as term counts, with no dictionary shared between batches."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from indexer.numeric.jit import jit_compile
from indexer.numeric.matrices import IntArray, SparseMatrix
from indexer.text.tokenization import tokenize_words

BUCKET_COUNT = 1 << 21
_MAX_TERM_FREQUENCY = 255
"""So that a count fits in a byte."""
_NGRAM_CHARACTERS = 4
"""Enough to distinguish the words in `bestcarparts.example`."""
_SEPARATOR, _LETTER, _IDEOGRAPH = range(3)
_MAX_BMP_CODE_POINT = 0xFFFF
_FNV_OFFSET, _FNV_PRIME, _UINT32_MASK = 0x811C9DC5, 0x01000193, 0xFFFFFFFF  # FNV-1a. Stored models depend on these.
_ZERO, _NINE = ord("0"), ord("9")


def count_words(texts: Sequence[str], *, bigrams: bool = False) -> SparseMatrix:
    """Return one row of hashed, lowercased word counts per text, including word `bigrams` if requested.

    A word with digits is also counted with its digits masked, so that `cs415` shares a term with `cs302`.
    """
    return _build_count_matrix(*_hash_words(*_encode_code_points(texts), _build_character_classes(), bigrams))


def count_character_ngrams(texts: Sequence[str]) -> SparseMatrix:
    """Return one row of hashed character n-gram counts per text, including punctuation and boundary markers."""
    return _build_count_matrix(*_hash_ngrams(*_encode_code_points([text and f"^{text}$" for text in texts])))


def _encode_code_points(texts: Sequence[str]) -> tuple[NDArray[np.uint32], IntArray]:
    """Return the concatenated code points of the lowercased `texts`, and the offsets that delimit each text."""
    lowercased = [text.lower() for text in texts]
    code_points = np.frombuffer("".join(lowercased).encode("utf-32-le", "replace"), np.uint32)
    return code_points, np.cumsum([0, *map(len, lowercased)])


def _build_count_matrix(terms: IntArray, indptr: IntArray) -> SparseMatrix:
    counts = csr_array((np.ones(len(terms), np.float32), terms, indptr), (len(indptr) - 1, BUCKET_COUNT))
    counts.sum_duplicates()
    np.minimum(counts.data, _MAX_TERM_FREQUENCY, out=counts.data)
    return counts


@cache
def _build_character_classes() -> NDArray[np.uint8]:
    """Classify each code point as the word tokenizer does: a doubled letter is one word, a doubled ideograph two."""
    classes = np.zeros(_MAX_BMP_CODE_POINT + 1, np.uint8)
    for word in tokenize_words(" ".join(chr(code_point) * 2 for code_point in range(_MAX_BMP_CODE_POINT))):
        classes[ord(word[0])] = _IDEOGRAPH if len(word) == 1 else _LETTER
    return classes


@jit_compile(inline="always")
def _update_hash(state: int, value: int) -> int:
    return ((state ^ value) * _FNV_PRIME) & _UINT32_MASK


@jit_compile(inline="always")
def _get_bucket(state: int) -> int:
    return (state ^ (state >> 21)) % BUCKET_COUNT


@jit_compile(nogil=True)
def _hash_words(
    text: NDArray[np.uint32], offsets: IntArray, classes: IntArray, bigrams: bool
) -> tuple[IntArray, IntArray]:
    terms, indptr = np.empty(3 * len(text), np.int32), np.zeros(len(offsets), np.int32)
    term_count = 0
    for row in range(len(offsets) - 1):
        word_hash = masked_hash = previous_hash = _FNV_OFFSET
        end = offsets[row + 1]
        for i in range(offsets[row], end):
            character_class = classes[min(text[i], _MAX_BMP_CODE_POINT)]
            if character_class == _SEPARATOR:
                continue
            word_hash = _update_hash(word_hash, text[i])
            masked_hash = _update_hash(masked_hash, ord("#") if _ZERO <= text[i] <= _NINE else text[i])
            if character_class == _LETTER and i + 1 < end and classes[min(text[i + 1], _MAX_BMP_CODE_POINT)] == _LETTER:
                continue
            terms[term_count] = _get_bucket(word_hash)
            term_count += 1
            if masked_hash != word_hash:
                terms[term_count] = _get_bucket(masked_hash)
                term_count += 1
            if bigrams:
                terms[term_count] = _get_bucket(_update_hash(_update_hash(previous_hash, 0), word_hash))
                term_count += 1
            previous_hash, word_hash, masked_hash = word_hash, _FNV_OFFSET, _FNV_OFFSET
        indptr[row + 1] = term_count
    return terms[:term_count], indptr


@jit_compile(nogil=True)
def _hash_ngrams(text: NDArray[np.uint32], offsets: IntArray) -> tuple[IntArray, IntArray]:
    terms, indptr = np.empty(len(text), np.int32), np.zeros(len(offsets), np.int32)
    term_count = 0
    for row in range(len(offsets) - 1):
        for start in range(offsets[row], offsets[row + 1] - _NGRAM_CHARACTERS + 1):
            ngram_hash = _FNV_OFFSET
            for i in range(start, start + _NGRAM_CHARACTERS):
                ngram_hash = _update_hash(ngram_hash, text[i])
            terms[term_count] = _get_bucket(ngram_hash)
            term_count += 1
        indptr[row + 1] = term_count
    return terms[:term_count], indptr
