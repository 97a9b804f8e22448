"""Exact and fuzzy lookup of terms, which are words and frequent bigrams.

A term is indexed under its letters with up to two deleted (Garbe's symmetric deletes), and under its phonetic code with
up to one deleted. Keys omit spaces, so splits and joins are found in the same way as other typos.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.models.spelling.kernels import Array, compile_kernel, kernel, make_read_only
from indexer.models.spelling.tokens import MAX_WORD_LENGTH

SPACE = 32
MAX_KEYS_PER_TERM = 2 + 2 * MAX_WORD_LENGTH + MAX_WORD_LENGTH * (MAX_WORD_LENGTH - 1) // 2
NO_DELETES, ONE_DELETE, TWO_DELETES = range(3)
"""The values of `max_deletes`."""
_SPELLING_SEED, _PHONETIC_SEED = 2166136261, 84696351
"""The initial hash values of the two types of key."""
_PHONETIC_CODES = np.frombuffer(b"..bkd.fg..gklmn.pkrst.fwk.s.....", np.uint8).astype(np.int64)
"""The consonant for each letter index. Vowels and `h` are silent."""
_SILENT, _C, _F, _H, _P, _S, _E, _I, _Y = b".cfhpseiy"


class PackedStrings(NamedTuple):
    """Concatenated ASCII strings. String `i` is `characters[offsets[i] : offsets[i + 1]]`."""

    characters: Array
    offsets: Array


class HashTable(NamedTuple):
    """A multimap from 32-bit keys to term ids. Bucket `i` is `entries[offsets[i] : offsets[i + 1]]`."""

    offsets: Array
    entries: Array
    """A term id shifted left by 8, with the top byte of its key in the low bits."""


def pack_strings(strings: Sequence[str]) -> PackedStrings:
    """Concatenate `strings`, which must be ASCII."""
    offsets = np.cumsum([0, *map(len, strings)], dtype=np.int32)
    return PackedStrings(np.frombuffer("".join(strings).encode("ascii"), np.uint8), make_read_only(offsets))


def build_hash_table(strings: PackedStrings, term_ids: Array, max_deletes: Array) -> HashTable:
    """Index each of `term_ids` under its keys, with the corresponding element of `max_deletes`."""
    arrays = compile_kernel(_fill_buckets)(strings, term_ids.astype(np.int64), max_deletes.astype(np.int64))
    return HashTable(*map(make_read_only, arrays))


def _fill_buckets(strings: PackedStrings, term_ids: Array, max_deletes: Array) -> tuple[Array, Array]:
    keys, buffer = np.empty(MAX_KEYS_PER_TERM, np.int64), np.empty(MAX_WORD_LENGTH, np.int64)
    entry_count = 0
    for i in range(len(term_ids)):
        entry_count += compute_keys(get_string(strings, term_ids[i]), max_deletes[i], keys, buffer)
    bucket_count = entry_count // 4 | 1
    offsets, entries = np.zeros(bucket_count + 1, np.int32), np.empty(entry_count, np.int32)
    for i in range(len(term_ids)):
        for k in range(compute_keys(get_string(strings, term_ids[i]), max_deletes[i], keys, buffer)):
            offsets[keys[k] % bucket_count] += 1
    for bucket in range(bucket_count):
        offsets[bucket + 1] += offsets[bucket]
    for i in range(len(term_ids)):
        for k in range(compute_keys(get_string(strings, term_ids[i]), max_deletes[i], keys, buffer)):
            offsets[keys[k] % bucket_count] -= 1
            entries[offsets[keys[k] % bucket_count]] = term_ids[i] << 8 | keys[k] >> 24
    return offsets, entries


@kernel
def get_string(strings: PackedStrings, term_id: int) -> Array:
    """Return a view of the characters of `term_id`."""
    return strings.characters[strings.offsets[term_id] : strings.offsets[term_id + 1]]


@kernel
def find_word(table: HashTable, strings: PackedStrings, text: Array) -> int:
    """Return the id of the word that equals `text` without its spaces, or -1."""
    key = _SPELLING_SEED
    for letter in text:
        if letter != SPACE:
            key = _update_hash(key, letter)
    bucket = key % (len(table.offsets) - 1)
    for offset in range(table.offsets[bucket], table.offsets[bucket + 1]):
        word_id: int = table.entries[offset] >> 8
        if table.entries[offset] & 255 == key >> 24 and _equals_without_spaces(text, get_string(strings, word_id)):
            return word_id
    return -1


@kernel
def compute_keys(text: Array, max_deletes: int, keys: Array, buffer: Array) -> int:
    """Write the lookup keys of `text` to `keys` and return their count. `buffer` is overwritten.

    Short texts get fewer deletes than `max_deletes`, because their keys would match too many terms.
    """
    length = _copy_without_spaces(text, buffer)
    allows_two, allows_one = max_deletes == TWO_DELETES, max_deletes >= ONE_DELETE
    delete_count = 2 if allows_two and length >= 5 else 1 if allows_one and length >= 3 else 0
    key_count = _append_delete_keys(buffer, length, delete_count, _SPELLING_SEED, keys, 0)
    if allows_one and length >= 4:
        length = _encode_phonetic(buffer, length)
        delete_count = 1 if allows_two and length >= 5 else 0
        key_count = _append_delete_keys(buffer, length, delete_count, _PHONETIC_SEED, keys, key_count)
    return key_count


@kernel
def compute_phonetic_key(text: Array, buffer: Array) -> int:
    """Return a hash that is equal for texts that sound alike. `buffer` is overwritten."""
    key = _PHONETIC_SEED
    for position in range(_encode_phonetic(buffer, _copy_without_spaces(text, buffer))):
        key = _update_hash(key, buffer[position])
    return key


@kernel
def _copy_without_spaces(text: Array, buffer: Array) -> int:
    length = 0
    for letter in text:
        if letter != SPACE:
            buffer[length] = letter
            length += 1
    return length


@kernel
def _append_delete_keys(letters: Array, length: int, delete_count: int, seed: int, keys: Array, key_count: int) -> int:
    for i in range(length + 1):  # A delete at position `length` deletes nothing.
        if i == length or delete_count > 0:
            for j in range(min(i + 1, length) if delete_count == 2 else length, length + 1):
                key = seed
                for position in range(length):
                    if position != i and position != j:
                        key = _update_hash(key, letters[position])
                keys[key_count] = key
                key_count += 1
    return key_count


@kernel
def _encode_phonetic(letters: Array, length: int) -> int:
    """Overwrite `letters` with a consonant code similar to Philips's Metaphone, and return the code's length."""
    code_length = 0
    for position in range(length):
        letter, next_letter = letters[position], letters[position + 1] if position + 1 < length else 0
        code = _PHONETIC_CODES[letter & 31]
        if letter == _P:
            code = _F if next_letter == _H else _P
        elif letter == _C and next_letter in (_H, _E, _I, _Y):
            code = _S
        if code_length == 0 or (code != _SILENT and code != letters[code_length - 1]):
            letters[code_length] = code
            code_length += 1
    return code_length


@kernel
def _update_hash(key: int, letter: int) -> int:
    """Apply one step of the 32-bit FNV-1a hash."""
    return (key ^ letter) * 16777619 & 0xFFFFFFFF


@kernel
def _equals_without_spaces(text: Array, word: Array) -> bool:
    position = 0
    for letter in text:
        if letter != SPACE:
            if position == len(word) or word[position] != letter:
                return False
            position += 1
    return position == len(word)
