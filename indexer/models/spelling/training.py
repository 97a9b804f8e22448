"""Fits the spelling model to the counts from the log and the ads."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from indexer.domain.errors import InputError
from indexer.models.spelling import edits, lexicon, weights
from indexer.models.spelling.bigrams import BigramCounts, compute_stem_ids, get_suggestion_lifts, merge_bigram_counts
from indexer.models.spelling.candidates import (
    MAX_CANDIDATES,
    SCORE_MARGIN,
    allocate_search_buffers,
    compute_change_prior,
    find_all_candidates,
)
from indexer.models.spelling.components import Component
from indexer.models.spelling.counting import MIN_USER_COUNT
from indexer.models.spelling.evidence import AdEvidence, LogEvidence, collect_ad_evidence, collect_log_evidence
from indexer.models.spelling.kernels import Array, compile_kernel, make_read_only
from indexer.models.spelling.model import (
    PRECOMPUTED,
    PROTECTED,
    SUGGESTIBLE,
    TRUSTED_AD_WORD,
    WORD_ID_BITS,
    BigramTable,
    CandidateTable,
    SpellingModel,
    TermIndex,
    split_candidates,
)
from indexer.models.spelling.terms import NO_DELETES, ONE_DELETE, TWO_DELETES, build_hash_table, pack_strings
from indexer.models.spelling.tokens import MAX_WORD_LENGTH
from indexer.models.spelling.typos import (
    Typos,
    estimate_intended_bigram_fractions,
    estimate_intended_word_fractions,
    extract_rewrite_typos,
    find_repeated_typos,
    find_trusted_ad_words,
    iter_confident_typos,
    list_suspected_typos,
    select_log_only_words,
)
from indexer.models.spelling.vocabulary import Vocabulary, build_vocabulary

_MIN_FREQUENCY_TWO_DELETES, _MIN_FREQUENCY_ONE_DELETE = 1e-6, 3e-8
"""The English frequency from which a word that the site never uses is indexed with two deletes, and with one."""
_MAX_PHRASES, _MAX_PRECOMPUTED_WORDS = 300_000, 500_000
_PROHIBITIVE_COST = 1e3


class FitResult(NamedTuple):
    """The output of `fit_model`."""

    model: SpellingModel
    suspected_typos: list[str]
    """The log's words and bigrams that may be typos, most frequent first."""


def fit_model(log: LogEvidence, ads: AdEvidence, disabled: frozenset[Component] = frozenset()) -> FitResult:
    """Fit a model without the `disabled` components. Raise `InputError` if both `log` and `ads` are empty.

    The first pass finds each word's candidates from the raw counts. The second discounts the counts that those
    candidates explain as typos.
    """
    if not log.search_count and not ads.ad_count:
        raise InputError("There are no queries in the log and no ads to learn spelling from. Pass a LOG, or index ads.")
    log, ads = _drop_disabled_evidence(log, ads, disabled)
    vocabulary = build_vocabulary(log, ads, lexicon.load_english(empty="lexicon" in disabled))
    bigram_counts = merge_bigram_counts(vocabulary, log.bigrams, ads.bigrams)
    bigrams = bigram_counts.build_table(compute_stem_ids(vocabulary), 1.0)
    terms = _build_term_index(vocabulary, bigram_counts, bigrams, disabled)
    used_ids = np.flatnonzero(vocabulary.is_alphabetic & (vocabulary.counts > 0) & ~vocabulary.has_flags(PROTECTED))
    precomputed_ids = np.sort(
        used_ids[np.argsort(-vocabulary.counts[used_ids], kind="stable")[:_MAX_PRECOMPUTED_WORDS]]
    )
    rewrite_typos = extract_rewrite_typos(vocabulary, log.rewrites)
    if "weighted-edits" not in disabled:
        log_typos = _find_typos(terms, bigrams, vocabulary, select_log_only_words(vocabulary, precomputed_ids))
        examples = chain(rewrite_typos.iter_texts(vocabulary), iter_confident_typos(vocabulary, log_typos))
        terms = terms._replace(edit_costs=_set_space_costs(edits.fit_edit_costs(examples), disabled))
    typos = _merge_typos(terms, bigrams, rewrite_typos, _find_typos(terms, bigrams, vocabulary, precomputed_ids))

    word_fractions = estimate_intended_word_fractions(vocabulary, bigram_counts, typos)
    bigram_fractions = estimate_intended_bigram_fractions(vocabulary, bigram_counts, typos)
    is_repeated_typo = find_repeated_typos(vocabulary, typos)
    word_fractions[is_repeated_typo] = 0
    bigram_fractions[is_repeated_typo[bigram_counts.first_ids] | is_repeated_typo[bigram_counts.second_ids]] = 0
    word_flags = terms.word_flags.copy()
    word_flags[precomputed_ids] |= PRECOMPUTED
    word_flags[find_trusted_ad_words(vocabulary, typos)] |= TRUSTED_AD_WORD
    bigrams = bigram_counts.build_table(bigrams.stem_ids, bigram_fractions)
    unchanged_scores = make_read_only(vocabulary.compute_unchanged_scores(word_fractions).astype(np.float32))
    penalties = weights.TYPO_SUGGESTION_PENALTY * (1 - word_fractions) + _PROHIBITIVE_COST * is_repeated_typo
    suggestion_scores = _score_terms(vocabulary.compute_suggestion_scores() - penalties, bigrams, terms.phrases)
    terms = terms._replace(word_flags=make_read_only(word_flags), suggestion_scores=suggestion_scores)
    precomputed = _build_candidate_table(terms, bigrams, typos, unchanged_scores)
    model = SpellingModel(terms, bigrams, precomputed, unchanged_scores, vocabulary.character_model)
    return FitResult(model, list_suspected_typos(vocabulary, bigram_counts, precomputed_ids, bigram_fractions))


def _drop_disabled_evidence(
    log: LogEvidence, ads: AdEvidence, disabled: frozenset[Component]
) -> tuple[LogEvidence, AdEvidence]:
    if "log" in disabled:
        log = collect_log_evidence(())
    if "ads" in disabled:
        ads = collect_ad_evidence(())._replace(protected_words=ads.protected_words)
    if "bigrams" in disabled:
        log, ads = log._replace(bigrams=log.bigrams.clear()), ads._replace(bigrams=ads.bigrams.clear())
    return log._replace(rewrites=log.rewrites.clear()) if "rewrites" in disabled else log, ads


def _build_term_index(
    vocabulary: Vocabulary, bigram_counts: BigramCounts, bigrams: BigramTable, disabled: frozenset[Component]
) -> TermIndex:
    is_suggestible, lengths = vocabulary.has_flags(SUGGESTIBLE), vocabulary.lengths
    first_ids, second_ids, counts = bigram_counts.first_ids, bigram_counts.second_ids, bigram_counts.counts
    is_phrase = is_suggestible[first_ids] & is_suggestible[second_ids] & (counts >= MIN_USER_COUNT)
    is_phrase &= (lengths[first_ids] + lengths[second_ids] < MAX_WORD_LENGTH) & ("spaces" not in disabled)
    phrase_indices = np.flatnonzero(is_phrase)
    phrase_indices = phrase_indices[np.argsort(-counts[phrase_indices], kind="stable")[:_MAX_PHRASES]]
    first_ids, second_ids = first_ids[phrase_indices], second_ids[phrase_indices]
    phrases = make_read_only(first_ids | (second_ids + 1) << WORD_ID_BITS)
    strings = pack_strings(pl.concat([vocabulary.words, vocabulary.join_words(first_ids, second_ids)]).to_list())

    is_used, frequencies = (vocabulary.counts > 0) | vocabulary.has_flags(PROTECTED), vocabulary.english_frequencies
    is_fuzzy_word = is_suggestible & (is_used | (frequencies >= _MIN_FREQUENCY_ONE_DELETE))
    is_fuzzy_term = np.pad(is_fuzzy_word, (0, len(phrases)), constant_values=True)
    allows_two_deletes = np.pad(is_used | (frequencies >= _MIN_FREQUENCY_TWO_DELETES), (0, len(phrases)))
    max_deletes = np.where(allows_two_deletes, TWO_DELETES, ONE_DELETE)
    is_weighted = "weighted-edits" not in disabled
    adjustments = np.array(
        [weights.FIRST_LETTER_COST, weights.PLURAL_COST, weights.PHONETIC_MATCH_COST, weights.MULTI_EDIT_EXPONENT]
    )
    return TermIndex(
        strings=strings,
        exact_table=build_hash_table(strings, np.arange(len(lengths)), np.full(len(lengths), NO_DELETES)),
        fuzzy_table=build_hash_table(strings, np.flatnonzero(is_fuzzy_term), max_deletes[is_fuzzy_term]),
        phrases=phrases,
        suggestion_scores=_score_terms(vocabulary.compute_suggestion_scores(), bigrams, phrases),
        word_flags=make_read_only(vocabulary.flags),
        edit_costs=_set_space_costs(
            edits.build_prior_costs() if is_weighted else edits.build_uniform_costs(), disabled
        ),
        cost_adjustments=make_read_only(adjustments * is_weighted),
    )


def _set_space_costs(costs: Array, disabled: frozenset[Component]) -> Array:
    """Set the costs of edits that involve a space, in place, and return `costs` read-only."""
    costs[edits.DELETE, :, 0], costs[edits.INSERT, :, 0] = weights.SPLIT_COST, weights.JOIN_COST
    if "spaces" in disabled:
        costs[:, :, 0] = costs[:, 0, :] = _PROHIBITIVE_COST
    return make_read_only(costs)


def _score_candidates(word_scores: Array, bigrams: BigramTable, candidates: Array) -> Array:
    first_ids, second_ids = split_candidates(candidates)
    second_scores = word_scores[second_ids] + get_suggestion_lifts(bigrams, first_ids, second_ids)
    scores: Array = word_scores[first_ids] + np.where(second_ids >= 0, second_scores, 0)
    return scores


def _score_terms(word_scores: Array, bigrams: BigramTable, phrases: Array) -> Array:
    phrase_scores = _score_candidates(word_scores, bigrams, phrases)
    return make_read_only(np.concatenate([word_scores, phrase_scores]).astype(np.float32))


def _find_typos(terms: TermIndex, bigrams: BigramTable, vocabulary: Vocabulary, word_ids: Array) -> Typos:
    """Return the candidates of each of `word_ids`, best first, with their edit costs."""
    candidates, scores = compile_kernel(find_all_candidates)(
        terms, bigrams, word_ids, vocabulary.compute_unchanged_scores(0.0), allocate_search_buffers()
    )
    rows, _ = cells = np.nonzero(candidates >= 0)
    costs = _score_candidates(terms.suggestion_scores, bigrams, candidates[cells]) - scores[cells]
    return Typos(word_ids[rows], candidates[cells], costs)


def _merge_typos(terms: TermIndex, bigrams: BigramTable, *sources: Typos) -> Typos:
    """Return each misspelling's top MAX_CANDIDATES corrections from all `sources`, by word id and then best first."""
    table = pl.concat([pl.DataFrame(typos._asdict()) for typos in sources])
    table = table.group_by("misspellings", "corrections").min()
    scores = _score_candidates(terms.suggestion_scores, bigrams, table["corrections"].to_numpy())
    table = table.with_columns(loss=table["costs"] - scores).sort("misspellings", "loss", "corrections")
    table = table.filter(pl.int_range(pl.len()).over("misspellings") < MAX_CANDIDATES)
    return Typos(*(table[name].to_numpy() for name in Typos._fields))


def _build_candidate_table(
    terms: TermIndex, bigrams: BigramTable, typos: Typos, unchanged_scores: Array
) -> CandidateTable:
    word_ids = typos.misspellings
    lengths = np.diff(terms.strings.offsets)[word_ids]
    change_priors = np.vectorize(compute_change_prior, otypes=[float])(lengths, terms.word_flags[word_ids])
    scores = _score_candidates(terms.suggestion_scores, bigrams, typos.corrections) - typos.costs + change_priors
    is_viable = scores > unchanged_scores[word_ids] - SCORE_MARGIN
    offsets = np.searchsorted(word_ids[is_viable], np.arange(len(unchanged_scores) + 1)).astype(np.int32)
    arrays = offsets, typos.corrections[is_viable], scores[is_viable].astype(np.float32)
    return CandidateTable(*map(make_read_only, arrays))
