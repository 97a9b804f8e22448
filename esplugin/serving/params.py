"""Builds the search template's parameters for a page, a query or a text."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import batched
from typing import TYPE_CHECKING

import msgspec

from esplugin.serving.options import MatchOptions
from esplugin.serving.stored_params import StoredParamsReader
from indexer.client.runtime import Runtime, run_sync
from indexer.domain.errors import InputError, NotFoundError, RefusedError
from indexer.domain.normalization import replace_surrogates
from indexer.domain.records import Page, Query
from indexer.domain.template_params import TemplateParams
from indexer.enrichment.documents import parse_record
from indexer.storage.generations import Generations
from indexer.storage.model_loader import ModelLoader
from indexer.storage.store import METADATA_TTL_SECONDS, Store

if TYPE_CHECKING:
    from indexer.encoders import Encoder
    from indexer.enrichment.online import OnlineProfiler
    from indexer.models.spelling.speller import Speller

MAX_QUERY_CHARACTERS = 2_000
"""A query is truncated to this length, and the engine ranks by its first 64 words. Longer input should be a text."""
_BATCH_SIZE = 25


class SearchRequest(msgspec.Struct, frozen=True):
    """The template parameters of one match, with the id of its page or query if it has one."""

    id: str | None
    params: TemplateParams


class ParamsBuilder:
    """Builds requests from stored parameters and the current models. It never writes to the engine.

    The coroutines wait only through `runtime`. The other methods block.
    """

    def __init__(
        self, runtime: Runtime, store: Store, get_encoder: Callable[[], Encoder], cache_seconds: float = 0
    ) -> None:
        """`get_encoder` is called only when needed: even importing the encoder takes longer than a match."""
        self._runtime, self._store, self._get_encoder = runtime, store, get_encoder
        self._stored_params = StoredParamsReader(runtime, store, cache_seconds)
        self._speller_loader = ModelLoader(store, "spelling", self._load_speller, METADATA_TTL_SECONDS)
        self._is_validated = False

    async def build_request(
        self, page: str | None, query: str | None, text: str | None, options: MatchOptions
    ) -> SearchRequest:
        """Return the request for an indexed page's id or URL, a query or a text. Exactly one must be a string."""
        record: Page | Query
        match page, query, text:
            case str(), None, None:
                return await self._build_indexed_page_request(replace_surrogates(page), options)
            case None, str(), None:
                record = Query(id="", text=replace_surrogates(query))
            case None, None, str():
                record = Page(id="", text=replace_surrogates(text))
            case _:
                arguments = {"page": page, "query": query, "text": text}
                types = ", ".join(f"{name}: {type(value).__name__}" for name, value in arguments.items())
                raise InputError(f"Pass exactly one of page, query and text, as a string; got {types}.")
        shared_params = await self._build_shared_params(options)
        [request] = await self._runtime.run_blocking(self._build_batch, [record], options, shared_params)
        return request

    async def aiter_request_batches(
        self, records: Iterable[Page | Query], options: MatchOptions
    ) -> AsyncIterator[list[SearchRequest]]:
        """Yield the requests for `records`, in order. They must be all pages or all queries, and may come from I/O."""
        batches = self._iter_batches(records, options, await self._build_shared_params(options))
        while batch := await self._runtime.run_blocking(lambda: next(batches, None)):
            yield batch

    def iter_request_batches(
        self, records: Iterable[Page | Query], options: MatchOptions
    ) -> Iterator[list[SearchRequest]]:
        """As `aiter_request_batches`, under a `SyncRuntime`."""
        yield from self._iter_batches(records, options, run_sync(self._build_shared_params(options)))

    async def get_page(self, key: str) -> Page:
        """Return the record of the indexed page whose id or URL is `key`. Raise `NotFoundError` if there is none."""
        hit = await self._stored_params.get_page(replace_surrogates(key), (*Page.__struct_fields__, "category_source"))
        return parse_record(hit["_source"], Page)

    def get_speller(self) -> Speller:
        """Return the current speller. Raise `NotFoundError` if none has been learned."""
        if (speller := self._speller_loader.get()) is None:
            raise NotFoundError(f"No spelling is learned under {self._store.prefix}. Run `esplugin learn spelling`.")
        return speller

    @cached_property
    def online_profiler(self) -> OnlineProfiler:
        """The profiler of queries and of pages that aren't indexed."""
        from indexer.enrichment.online import OnlineProfiler

        return OnlineProfiler(self._store, self._get_encoder())

    def warm(self) -> None:
        """Load the current models. After the first call, only this method checks for newer ones."""
        self._check_formats()
        with suppress(NotFoundError):
            self._validate_indices()
        self._speller_loader.warm()
        if speller := self._speller_loader.get():
            speller.warm()
        self.online_profiler.warm()

    def _load_speller(self, model_id: str) -> Speller:
        from indexer.enrichment.speller import load_speller

        return load_speller(self._store, model_id)

    async def _build_indexed_page_request(self, key: str, options: MatchOptions) -> SearchRequest:
        """It takes one read for the page and one for a user, and loads no model."""
        shared_params = await self._build_shared_params(options)
        fields: tuple[str, ...] = ("match_params", "topic_params") if options.topic_only else ("match_params",)
        if options.require_phrase:
            fields += ("title", "text")
        hit = await self._stored_params.get_page(key, fields)
        source = hit["_source"]
        params = TemplateParams.from_json(source["match_params"] | source.get("topic_params", {}))
        if options.require_phrase:
            title, text = source.get("title", ""), source.get("text", "")
            params |= await self._runtime.run_blocking(_build_phrase_params, title, text)
        return SearchRequest(hit["_id"], params | shared_params)

    async def _build_shared_params(self, options: MatchOptions) -> TemplateParams:
        """Validate the indices, and return the parameters of the options and their user."""
        if not self._is_validated:
            await self._runtime.run_blocking(self._validate_indices)
        params = options.to_params()
        if options.user:
            params |= await self._stored_params.get_user_params(replace_surrogates(options.user))
        return params

    def _iter_batches(
        self, records: Iterable[Page | Query], options: MatchOptions, shared_params: TemplateParams
    ) -> Iterator[list[SearchRequest]]:
        return (self._build_batch(batch, options, shared_params) for batch in batched(records, _BATCH_SIZE))

    def _build_batch(
        self, records: Sequence[Page | Query], options: MatchOptions, shared_params: TemplateParams
    ) -> list[SearchRequest]:
        if pages := [record for record in records if isinstance(record, Page)]:
            record_params = self._build_page_params(pages, options)
        else:
            record_params = self._build_query_params([record.text for record in records], options)
        return [
            SearchRequest(record.id or None, params | shared_params)
            for record, params in zip(records, record_params, strict=True)
        ]

    def _build_page_params(self, pages: Sequence[Page], options: MatchOptions) -> list[TemplateParams]:
        page_params = self.online_profiler.build_page_params(pages, topic_only=options.topic_only)
        if not options.require_phrase:
            return page_params
        return [
            params | _build_phrase_params(page.title, page.text)
            for page, params in zip(pages, page_params, strict=True)
        ]

    def _build_query_params(self, queries: Sequence[str], options: MatchOptions) -> list[TemplateParams]:
        originals = [query[:MAX_QUERY_CHARACTERS] for query in queries]
        speller = self._speller_loader.get() if options.spelling else None
        corrections = [result.suggestion for result in speller.spell_all(originals)] if speller else originals
        if options.ranker == "hybrid":
            query_params = self.online_profiler.build_query_params(corrections)
        else:
            query_params = [TemplateParams(query=correction) for correction in corrections]
        return [
            params.replace(
                spelled=True,
                typed=None if params.query == original else original,
                truncated=True if query[MAX_QUERY_CHARACTERS:].strip() else None,
            )
            for params, original, query in zip(query_params, originals, queries, strict=True)
        ]

    def _check_formats(self) -> None:
        """Once an index with an unsupported format has been seen, every request validates again."""
        try:
            self._store.check_formats()
        except RefusedError:
            self._is_validated = False
            raise

    def _validate_indices(self) -> None:
        if not self._is_validated:
            self._check_formats()
            Generations(self._store, "ads").require_live()
            self._is_validated = True


def _build_phrase_params(title: str, text: str) -> TemplateParams:
    from indexer.text.tokenization import extract_phrases

    return TemplateParams(require_phrase=True, phrases=extract_phrases(title, text))
