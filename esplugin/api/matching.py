"""The request-time methods: matches, explanations, spelling suggestions and page profiles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from esplugin.api.base import PluginBase, Renames, create_record_source
from esplugin.serving.decision import Decision
from esplugin.serving.explanation import Explanation, explain_ad
from esplugin.serving.matcher import make_decisions
from esplugin.serving.options import MatchOptions
from esplugin.serving.params import SearchRequest
from indexer.client.runtime import SyncRuntime, run_sync
from indexer.domain.errors import InputError
from indexer.domain.normalization import replace_surrogates
from indexer.domain.records import Page

if TYPE_CHECKING:
    from indexer.indexing.sources import Source
    from indexer.models.profiles.profile import Profile
    from indexer.models.spelling.speller import Suggestion
    from indexer.readers import Dialect


class MatchingMixin(PluginBase):
    """None of these methods writes to the engine. `options` are the fields of `MatchOptions`."""

    def match(
        self, *, page: str | None = None, query: str | None = None, text: str | None = None, **options: Any
    ) -> Decision:
        """Return the best ads for exactly one of an indexed page's id or URL, a search query, and any text.

        Raise `InputError` for an invalid option, and `NotFoundError` if the page or the ads aren't indexed.
        """
        match_options = MatchOptions(**options)
        request = run_sync(self._params_builder.build_request(page, query, text, match_options))
        return self._make_decisions([request], match_options)[0]

    def match_all(
        self,
        *,
        pages: Source | None = None,
        queries: Source | None = None,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
        **options: Any,
    ) -> Iterator[Decision]:
        """Yield a decision for each record of `pages` or `queries`, in order. The pages needn't be indexed."""
        match_options = MatchOptions(**options)
        records = self._read_records(self.store.engine, pages, queries, renames, dialect)
        batches = self._params_builder.iter_request_batches(records, match_options)
        return (decision for batch in batches for decision in self._make_decisions(batch, match_options))

    def explain(
        self, ad: str, *, page: str | None = None, query: str | None = None, text: str | None = None, **options: Any
    ) -> Explanation:
        """Return why `match` with the same arguments does or doesn't serve the ad with the id `ad`."""
        match_options = MatchOptions(**options)
        request = run_sync(self._params_builder.build_request(page, query, text, match_options))
        return explain_ad(self.store, replace_surrogates(ad), request, match_options)

    def spell(self, query: str) -> Suggestion:
        """Return the suggestion for `query`: the query itself, unless a correction is more likely right than wrong."""
        return self._params_builder.get_speller().spell(replace_surrogates(query))

    def spell_all(self, queries: Iterable[str]) -> Iterator[Suggestion]:
        """Yield the suggestion for each of `queries`, in order. It is faster than calling `spell` for each."""
        return self._params_builder.get_speller().spell_all(queries)

    def profile(
        self,
        pages: Source | None = None,
        *,
        page: str | None = None,
        renames: Renames | None = None,
        dialect: Dialect | None = None,
    ) -> Iterator[Profile]:
        """Yield the topic, intentions and complaints of each of `pages`, or of the indexed page `page`."""
        records: Iterable[Page]
        if pages is not None and page is None:
            source = create_record_source([pages], renames, dialect)
            records = source.iter_records(Page, self.store.engine, self._progress)
        elif pages is None and page is not None:
            records = [run_sync(self._params_builder.get_page(page))]
        else:
            raise InputError(
                "Pass exactly one of pages and page (the id or URL of an indexed page), "
                f"got {'neither' if page is None else 'both'}."
            )
        return self._params_builder.online_profiler.iter_profiles(records)

    def _make_decisions(self, requests: Sequence[SearchRequest], options: MatchOptions) -> list[Decision]:
        return run_sync(make_decisions(SyncRuntime(self.store.engine), self.store, requests, options))
