"""Overrides and the blocklist, which take effect immediately."""

from esplugin.api.base import PluginBase
from indexer.domain.normalization import replace_surrogates
from indexer.domain.records import Ad
from indexer.storage import blocklist


class ControlsMixin(PluginBase):
    """The methods of `Plugin` that change single ads. An unknown `ad` raises `NotFoundError`."""

    def pause(self, ad: str, *, advertiser: str | None = None) -> None:
        """Stop serving `ad`. With `advertiser`, `ad` may be the id in that advertiser's file.

        Like `resume` and `bid`, it applies from its return until `reset`, or until the file's own value changes.
        """
        from indexer.indexing.controls import set_status

        set_status(self._create_updater("ads"), self._get_ad(ad, advertiser), "paused")

    def resume(self, ad: str, *, advertiser: str | None = None) -> None:
        """Serve `ad` again, whether `pause` or its file paused it."""
        from indexer.indexing.controls import set_status

        set_status(self._create_updater("ads"), self._get_ad(ad, advertiser), "active")

    def bid(self, ad: str, amount: float, *, keyword: str | None = None, advertiser: str | None = None) -> None:
        """Set the bid of `ad`, or of its `keyword`, written in match-type notation: `[red shoes]`."""
        from indexer.indexing.controls import set_bid

        set_bid(self._create_updater("ads"), self._get_ad(ad, advertiser), amount, keyword)

    def reset(self, ad: str, *, advertiser: str | None = None) -> None:
        """Undo `pause`, `resume` and `bid`, so that `ad` has its file's status and bids."""
        from indexer.indexing.controls import reset_overrides

        reset_overrides(self._create_updater("ads"), self._get_ad(ad, advertiser))

    def reset_all(self) -> int:
        """Reset every ad, and return the number of live ads that had overrides."""
        from indexer.indexing.controls import reset_all_overrides

        return reset_all_overrides(self._create_updater("ads"), self.store)

    def find_ads(self, ad: str) -> list[Ad]:
        """Return the live ads, of any advertiser, that have `ad` as their id or as the id in their file."""
        from indexer.indexing.controls import find_ads

        return find_ads(self.store, replace_surrogates(ad))

    def block(self, *advertisers: str, force: bool = False) -> list[str]:
        """Exclude the ads of `advertisers` for every caller of the template. Return all blocked advertisers.

        A name that no live ad has raises `NotFoundError`, unless `force` is set.
        """
        names = [*map(replace_surrogates, advertisers)]
        if not force:
            blocklist.require_advertisers(self.store, names)
        return blocklist.block_advertisers(self.store, names)

    def unblock(self, *advertisers: str) -> list[str]:
        """Remove `advertisers` from the blocklist and return the remaining names."""
        return blocklist.unblock_advertisers(self.store, [*map(replace_surrogates, advertisers)])

    def _get_ad(self, ad_id: str, advertiser: str | None) -> Ad:
        from indexer.indexing.controls import get_advertiser_ad

        if advertiser is not None:
            return get_advertiser_ad(self.store, replace_surrogates(ad_id), replace_surrogates(advertiser))
        ad: Ad = self._create_updater("ads").get_live_record(replace_surrogates(ad_id))
        return ad
