"""Runs the search template until each request's auction is complete, which nearly always takes one search."""

from collections.abc import Sequence

import msgspec

from esplugin.serving.auction import Candidate, build_matched_ad
from esplugin.serving.candidate_search import CandidateSearch
from esplugin.serving.decision import Decision, MatchedAd, NoFillReason
from esplugin.serving.options import MatchOptions
from esplugin.serving.params import SearchRequest
from indexer.client.runtime import Runtime
from indexer.domain.records import Asset
from indexer.domain.template_params import TemplateParams
from indexer.storage.ad_search import search_ads_async
from indexer.storage.store import Store


async def make_decisions(
    runtime: Runtime, store: Store, requests: Sequence[SearchRequest], options: MatchOptions
) -> list[Decision]:
    """Return the decision for each of `requests`, in order."""
    searches = await run_auctions(runtime, store, requests, options)
    return [_build_decision(request, search, options) for request, search in zip(requests, searches, strict=True)]


async def run_auctions(
    runtime: Runtime, store: Store, requests: Sequence[SearchRequest], options: MatchOptions
) -> list[CandidateSearch]:
    """Return the completed search of each of `requests`. Their searches share round trips."""
    pending = searches = [CandidateSearch(request.params, options) for request in requests]
    while pending:
        results = await search_ads_async(runtime, store, options.template_name, [search.params for search in pending])
        for search, hits in zip(pending, results, strict=True):
            search.add_hits(hits)
        pending = [search for search in pending if not search.is_complete]
    return searches


def _build_decision(request: SearchRequest, search: CandidateSearch, options: MatchOptions) -> Decision:
    params, reserve = request.params, options.reserve_price
    ads = [_select_creative(build_matched_ad(award, reserve), award.winner, params) for award in search.awards]
    reason = None if ads else _get_no_fill_reason(params, has_candidates=bool(search.candidates))
    return Decision(request.id, ads, reason, params.typed, params.typed and params.query)


def _get_no_fill_reason(params: TemplateParams, *, has_candidates: bool) -> NoFillReason:
    if params.sensitive and not params.topic_only:
        return "sensitive_page"
    return "below_floor" if has_candidates else "no_candidates"


def _select_creative(ad: MatchedAd, winner: Candidate, params: TemplateParams) -> MatchedAd:
    """Return a responsive `ad` with the assets that best match `params`. Return any other ad unchanged."""
    if "headlines" not in winner.source and "descriptions" not in winner.source:
        return ad
    from esplugin.serving.creative import compose_creative
    from indexer.text.tokenization import tokenize_words

    word_weights = {term.term: term.weight for term in params.terms or ()}
    word_weights |= dict.fromkeys(tokenize_words(params.query or ""), 1.0)
    headlines = msgspec.convert(winner.source.get("headlines", ()), tuple[Asset, ...])
    descriptions = msgspec.convert(winner.source.get("descriptions", ()), tuple[Asset, ...])
    title, body = compose_creative(headlines, descriptions, word_weights)
    return msgspec.structs.replace(ad, title=title or ad.title, body=body or ad.body)
