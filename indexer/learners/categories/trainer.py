"""Training of the category model on the live pages index."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from indexer.client.engine import build_path
from indexer.client.search import iter_pages
from indexer.domain.errors import InputError
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Page
from indexer.encoders import Encoder, require_matching_encoder
from indexer.enrichment.documents import parse_record
from indexer.learners.categories.options import CategoryReport as CategoryReport
from indexer.models.categories import training
from indexer.models.categories.accumulator import PageBatch
from indexer.models.categories.clicks import Clicks
from indexer.models.categories.corpus import Corpus
from indexer.models.categories.imputation import impute_vectors
from indexer.models.categories.model import CategoryModel
from indexer.models.categories.vectors import QuantizedVectors, decode_vectors
from indexer.numeric.concurrency import prefetch_batches
from indexer.numeric.vectors import encode_stored_vector
from indexer.storage.generations import Generation
from indexer.storage.store import Store

_SOURCE_FIELDS = ["id", "url", "title", "text", "author", "links", "category", "category_source", "vector"]
_PROVIDED_CATEGORY_QUERY = {"term": {"category_source": "given"}}
_EMBEDDING_BATCH_SIZE = 500


@dataclass(frozen=True)
class SiteTrainer:
    """Reads one generation of the pages index, and trains a category model on it. It writes nothing."""

    store: Store
    generation: Generation
    encoder: Encoder
    progress: ProgressReporter

    def validate_categories(self, taxonomy: Sequence[str]) -> None:
        """Raise `InputError` if there are too few or too many categories, without reading any page or log."""
        predicted = {
            "bool": {"filter": [{"exists": {"field": "category_source"}}], "must_not": [_PROVIDED_CATEGORY_QUERY]}
        }
        aggregations = {"categories": {"terms": {"field": "category", "size": training.MAX_CATEGORIES + 1}}}
        body = {"size": 0, "query": {"bool": {"must_not": [predicted]}}, "aggs": aggregations}
        response = self.store.engine.request("POST", build_path(self.generation.name, "_search"), body)
        category_count = len(response["aggregations"]["categories"]["buckets"])
        if category_count < 2 and not taxonomy:
            raise InputError(
                f"The pages must have at least 2 distinct values of `category`, got {category_count}. "
                "Label some of them, or list the categories with --taxonomy FILE."
            )
        training.validate_problem_size(self.store.count_documents(self.generation.name), category_count)

    def train_model(self, clicks: Clicks, taxonomy: Sequence[str]) -> tuple[CategoryModel, CategoryReport]:
        """Train on the pages, `clicks` and `taxonomy`, and return the model with its report."""
        corpus = self.build_corpus(clicks)
        categories, labels = training.encode_provided_labels(corpus)
        start_progress = partial(self.progress, "Learning categories")
        result = training.train_model(corpus, categories, labels, taxonomy, self.embed_texts, start_progress)
        page_counts = Counter(
            provided or result.model.categories[label]
            for provided, label in zip(corpus.provided_categories, result.labels, strict=True)
        )
        importances = Counter(result.signal_importances)
        return result.model, CategoryReport(
            clicks=len(clicks),
            page_clicks=corpus.page_click_count,
            pages=corpus.page_count,
            given=sum(map(bool, corpus.provided_categories)),
            links=corpus.links.nnz,
            categories=dict(page_counts.most_common()),
            accuracy=result.accuracy,
            signals={name: round(value / importances.total(), 3) for name, value in importances.most_common() if value},
        )

    def build_corpus(self, clicks: Clicks) -> Corpus:
        """Read all pages into a corpus, imputing a vector for those that have queries but no text."""
        return impute_vectors(Corpus.from_batches(self.iter_batches(), clicks), self.embed_texts)

    def iter_batches(self) -> Iterator[PageBatch]:
        """Yield all pages in batches, with their stored vectors."""
        on_progress = self.progress("Reading pages", self.store.count_documents(self.generation.name))
        for hits in prefetch_batches(iter_pages(self.store.engine, self.generation.name, {"_source": _SOURCE_FIELDS})):
            sources = [hit["_source"] for hit in hits]
            yield [parse_record(source, Page) for source in sources], [source.get("vector") for source in sources]
            on_progress(len(hits))

    def embed_texts(self, texts: Sequence[str]) -> QuantizedVectors:
        """Return one vector per text. All are zero if the pages were indexed without vectors."""
        if not self.generation.meta["encoder"]:
            return decode_vectors([None] * len(texts))
        require_matching_encoder(self.encoder, self.generation.meta["encoder"])
        on_progress, stored_vectors = self.progress("Embedding names and queries", len(texts)), list[str | None]()
        for start in range(0, len(texts), _EMBEDDING_BATCH_SIZE):
            vectors = self.encoder.static.embed_texts(texts[start : start + _EMBEDDING_BATCH_SIZE])
            stored_vectors += map(encode_stored_vector, vectors)
            on_progress(len(vectors))
        return decode_vectors(stored_vectors)
