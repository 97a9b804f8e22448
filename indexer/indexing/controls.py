"""Overrides of a live ad's status and bids, as a billing system makes them."""

from indexer.domain.errors import InputError, NotFoundError
from indexer.domain.limits import MAX_BID, MIN_BID
from indexer.domain.normalization import normalize_advertiser
from indexer.domain.records import Ad, Keyword
from indexer.indexing.archive import AdArchive, iter_ads
from indexer.indexing.changes import RecordUpdater
from indexer.indexing.overrides import HAS_OVERRIDES_QUERY, build_reset_patch, format_patch_key
from indexer.storage.generations import Generations
from indexer.storage.store import Store

_MAX_LISTED_KEYWORDS = 20


def find_ads(store: Store, ad_id: str) -> list[Ad]:
    """Return the live ads that have `ad_id` as their id or as the id in their advertiser's file."""
    query = {"bool": {"should": [{"term": {"id": ad_id}}, {"term": {"original_id": ad_id}}]}}
    return [ad for page in iter_ads(store, Generations(store, "ads").require_live().name, query) for ad in page]


def get_advertiser_ad(store: Store, ad_id: str, advertiser: str) -> Ad:
    """Return the live ad of `advertiser` that has `ad_id` as its id or file id, or raise `NotFoundError`."""
    for ad in find_ads(store, ad_id):
        if normalize_advertiser(ad.advertiser or "") == normalize_advertiser(advertiser):
            return ad
    raise NotFoundError(f"The advertiser {advertiser!r} has no ad with the id {ad_id!r}.")


def set_status(updater: RecordUpdater[Ad], ad: Ad, status: str) -> None:
    """Override the status of `ad`."""
    updater.patch_records([(ad, {"status": status})])


def set_bid(updater: RecordUpdater[Ad], ad: Ad, bid: float, keyword: str | None) -> None:
    """Override the bid of `keyword` or, with none, the ad's own: that of pages, and of keywords that have no bid."""
    if isinstance(bid, bool) or not isinstance(bid, int | float) or not MIN_BID <= bid <= MAX_BID:
        raise InputError(f"bid must be a number from {MIN_BID:f} to {MAX_BID:,.0f}, got {bid!r}.")
    notations = [Keyword.parse(text).notation for text in ad.keywords]
    if keyword is not None and keyword not in notations:
        listing = "; ".join(notations[:_MAX_LISTED_KEYWORDS]) or "none"
        raise NotFoundError(f"The ad {ad.id!r} has no keyword {keyword}. It has: {listing}.")
    updater.patch_records([(ad, {format_patch_key("bid" if keyword is None else "keyword_bid", keyword): float(bid)})])


def reset_overrides(updater: RecordUpdater[Ad], ad: Ad) -> None:
    """Reset the status and bids of `ad` to its file's values."""
    updater.patch_records([(ad, {"status": None, "bid": None} | build_reset_patch(ad))])


def reset_all_overrides(updater: RecordUpdater[Ad], store: Store) -> int:
    """Remove every override, also of ads that aren't live, and return the number of live ads that had any."""
    generations, live_count = Generations(store, "ads"), 0
    for generation in [generations.require_live(), *generations.find_by_role("previous")]:
        for ads in iter_ads(store, generation.name, HAS_OVERRIDES_QUERY):
            updater.patch_records([(ad, build_reset_patch(ad)) for ad in ads])
            live_count += len(ads) if generation.role == "live" else 0
    AdArchive(store).clear_overrides()
    return live_count
