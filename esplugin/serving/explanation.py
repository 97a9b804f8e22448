"""Explains why an ad was or wasn't served. It runs the serving template itself, so it can't disagree with a match."""

import math
from typing import Literal

import msgspec

from esplugin.serving.auction import Candidate, CapCounter, build_matched_ad, get_inner_hit_fields, round_score
from esplugin.serving.candidate_search import CandidateSearch
from esplugin.serving.matcher import run_auctions
from esplugin.serving.options import MatchOptions
from esplugin.serving.params import SearchRequest
from indexer.client.runtime import SyncRuntime, run_sync
from indexer.domain.errors import NotFoundError
from indexer.domain.template_params import TemplateParams
from indexer.domain.types import Json
from indexer.storage.ad_search import search_ads
from indexer.storage.store import Store

CHECK_MESSAGES = {
    "sensitive_page": "the page is sensitive, and gets no ads",
    "paused": "it is paused",
    "not_started": "its start date hasn't come",
    "ended": "its end date has passed",
    "out_of_stock": "it is out of stock",
    "blocked_advertiser": "its advertiser is blocked",
    "filtered_out": "its attributes don't pass the request's filters",
    "outside_targeting": "the request's context is outside its targeting",
    "excluded": "it is barred from the request's context",
    "complained_about": "the page complains about what it sells",
    "query_too_long": "the query is too long to be tested against its negatives",
    "negative_in_query": "the query holds its negative {negative}",
    "negative_on_page": "the page is about its negative {negative}",
    "no_keyword": "none of its keywords matches the query",
    "no_bid_phrase": "none of its keywords is on the page",
}
"""The message for each check in `mappings/templates/checks`, in the same order."""

AdOutcome = Literal[
    "shown", "ineligible", "no_overlap", "below_floor", "below_reserve", "outside_window", "family", "cap", "outranked"
]

_SCORE_OFFSET = 2
"""The script adds it to a cosine or a feature, since a score can't be negative."""


class FeatureScore(msgspec.Struct, frozen=True):
    """One feature of the relevance model for typed queries."""

    value: float
    contribution: float
    """The value times its weight: what it adds to the log-odds that the ad fits."""


class Explanation(msgspec.Struct, frozen=True, kw_only=True):
    """The outcome for one ad in one match, and the components of its score."""

    id: str
    outcome: AdOutcome
    summary: str
    failed_checks: list[str]
    negative: str | None
    keyword: str | None
    overlap: float
    """The lexical score, on the ranker's own scale."""
    similarity: float | None
    """The cosine of the two vectors, if they are used."""
    confidence: float
    """Under 1 if even the nearest ad is far from the request. The hybrid ranker multiplies relevance by it."""
    agreement: float
    """The agreement of the ad's category with the page's, from 0 to 1."""
    lift: float
    """The factor that the user's segments apply to the odds of a relevance above the floor."""
    relevance: float
    floor: float
    bid: float
    score: float
    place: int | None
    """The ad's position, from 1."""
    second_price: float | None
    outranked_by: list[str]
    winning_bid: float | None
    """A bid just above the minimum that would win a position. None if the ad won, or if no bid would suffice."""
    features: dict[str, FeatureScore] = {}
    """The features that contribute, the largest first. Empty unless the default ranker scored a typed query."""


class _ScoreComponents(msgspec.Struct, frozen=True):
    floored_relevance: float
    """0 if the relevance is under the floor."""
    unlifted_relevance: float
    floor: float
    overlap: float
    cosine: float
    agreement: float
    lift: float


def explain_ad(store: Store, ad_id: str, request: SearchRequest, options: MatchOptions) -> Explanation:
    """Return the outcome of `request` for the ad `ad_id`. Raise `NotFoundError` if no live ad has that id."""
    hit, scores = _score_ad(store, ad_id, request.params, options)
    relevance, is_hybrid = scores.floored_relevance or scores.unlifted_relevance, options.ranker == "hybrid"
    ad, matched_queries = Candidate.from_hit(hit), hit.get("matched_queries", ())
    failed_checks = [name for name in CHECK_MESSAGES if name in matched_queries]
    negative_rule = get_inner_hit_fields(hit, "negative_in_query") | get_inner_hit_fields(hit, "negative_in_page")
    negative = negative_rule.get("negative_rules.written")

    [search] = run_sync(run_auctions(SyncRuntime(store.engine), store, [request], options))
    winners = [award.winner for award in search.awards]
    position = next((position for position, winner in enumerate(winners, 1) if winner.id == ad_id), None)
    outranked_by: list[Candidate] = []
    second_price = winning_bid = None
    outcome: AdOutcome
    if position:
        second_price = build_matched_ad(search.awards[position - 1], options.reserve_price).second_price
        outcome, reason = "shown", f"it took place {position}, and a click costs {second_price:.4g}"
        outranked_by = winners[: position - 1]
    elif failed_checks:
        outcome, reason = "ineligible", CHECK_MESSAGES[failed_checks[0]].format(negative=negative)
    elif "candidate" not in matched_queries:
        outcome, reason = "no_overlap", "it has none of the request's main words"
    elif not scores.floored_relevance:
        outcome, reason = "below_floor", f"its relevance, {relevance:.3f}, is under the floor of {scores.floor:g}"
    elif not _is_in_window(store, ad_id, request.params, options, search):
        window_size = options.get_window_size(request.params)
        outcome, reason = "outside_window", f"{window_size} other ads match the words at least as well"
    else:
        outcome, reason, outranked_by = _explain_loss(ad, winners, options)
        winning_bid = _round_bid_up(max(options.reserve_price, _get_score_to_beat(ad, winners, options) / relevance))
    confidence = request.params.confidence
    return Explanation(
        id=ad_id,
        outcome=outcome,
        summary=f"{ad_id} {'showed' if position else 'did not show'}: {reason}.",
        failed_checks=failed_checks,
        negative=negative,
        keyword=ad.keyword,
        overlap=scores.overlap,
        similarity=round_score(scores.cosine - _SCORE_OFFSET) if scores.cosine > 1 else None,
        confidence=confidence if is_hybrid and confidence is not None else 1.0,
        agreement=round_score(scores.agreement) if is_hybrid else 0.0,
        lift=round_score(scores.lift),
        relevance=round_score(relevance),
        floor=scores.floor,
        bid=ad.bid,
        score=ad.score,
        place=position,
        second_price=second_price,
        outranked_by=[winner.id for winner in outranked_by],
        winning_bid=winning_bid,
        features=_score_features(store, ad_id, request.params, options),
    )


def _score_features(store: Store, ad_id: str, params: TemplateParams, options: MatchOptions) -> dict[str, FeatureScore]:
    if params.plan is None:
        return {}
    from indexer.models.relevance.plan import get_feature_weights

    weights, ad_params = get_feature_weights(params.plan), params.replace(only=ad_id, size=1, ignore_bids=True)
    requests = [ad_params.replace(part=f"feature {index}") for index in range(len(weights))]
    responses = search_ads(store, options.template_name, requests)
    values = [round(hits[0]["_score"] - _SCORE_OFFSET, 5) if hits else 0.0 for hits in responses]
    scores = {
        name: FeatureScore(value, round(value * weight, 5))
        for (name, weight), value in zip(weights.items(), values, strict=True)
        if value * weight
    }
    return dict(sorted(scores.items(), key=lambda item: -abs(item[1].contribution)))


def _score_ad(store: Store, ad_id: str, params: TemplateParams, options: MatchOptions) -> tuple[Json, _ScoreComponents]:
    """Return the ad's hit, with its named checks, and the components of its score, from one round trip."""
    ad_params = params.replace(only=ad_id, size=1)
    relevance_params = ad_params.replace(ignore_bids=True)
    requests = [
        ad_params,
        relevance_params,
        relevance_params.replace(floor=0, interests=None),
        relevance_params.replace(part="floor"),
        *(relevance_params.replace(part=part, floor=0) for part in ("overlap", "cosine", "agreement", "lift")),
    ]
    ad_hits, *component_hits = search_ads(store, options.template_name, requests)
    if not ad_id or not ad_hits:
        raise NotFoundError(f"{store.get_name('ads')} has no ad with the id {ad_id!r}.")
    return ad_hits[0], _ScoreComponents(*(hits[0]["_score"] for hits in component_hits))


def _is_in_window(
    store: Store, ad_id: str, params: TemplateParams, options: MatchOptions, search: CandidateSearch
) -> bool:
    """Return whether the ad is in a window that `search` covered, even if it bids too little to be examined."""
    if ad_id in search.candidates:
        return True
    window_params = params.replace(size=options.get_window_size(params), ignore_bids=True)
    windows = search_ads(store, options.template_name, [window_params.replace(skip=skip) for skip in search.skips])
    return any(hit["_id"] == ad_id and hit["_score"] > 0 for hits in windows for hit in hits)


def _explain_loss(
    ad: Candidate, winners: list[Candidate], options: MatchOptions
) -> tuple[AdOutcome, str, list[Candidate]]:
    """Return the outcome, its description, and the winners that caused it."""
    if not ad.score:
        return "below_reserve", f"its bid, {ad.bid:g}, is under the reserve of {options.reserve_price:g}", []
    same_family = [winner for winner in winners if ad.family and winner.family == ad.family]
    same_advertiser = [winner for winner in winners if ad.advertiser and winner.advertiser == ad.advertiser]
    if same_family:
        return "family", f"its family is already represented by {_join_ids(same_family)}", same_family
    if len(same_advertiser) >= options.per_advertiser:
        description = f"its advertiser already has its share of places, with {_join_ids(same_advertiser)}"
        return "cap", description, same_advertiser
    return "outranked", f"it was outranked by {_join_ids(winners)}", winners


def _join_ids(ads: list[Candidate]) -> str:
    return ", ".join(ad.id for ad in ads)


def _get_score_to_beat(ad: Candidate, winners: list[Candidate], options: MatchOptions) -> float:
    """Return the score of the first winner after which no position is open to `ad`, or 0."""
    caps = CapCounter(options.per_advertiser)
    for position, winner in enumerate(winners, 1):
        caps.add(winner)
        if position == options.size or caps.get_capped_group(ad):
            return winner.score
    return 0.0


def _round_bid_up(bid: float) -> float:
    """Round `bid` up to three significant digits, with a margin for the rounding errors of scores."""
    if bid == 0:
        return 1e-6
    step = 10.0 ** (math.floor(math.log10(bid)) - 2)
    return round_score(math.ceil(bid * 1.00001 / step) * step)
