"""Trains the category model on the live pages and a log, and publishes it."""

import os
from pathlib import Path

from indexer.domain.errors import RefusedError
from indexer.indexing.backfill import lease_and_backfill
from indexer.indexing.learners import LearnerContext
from indexer.indexing.logs import LogSource
from indexer.indexing.retirement import MIN_RETAINED_FRACTION
from indexer.learners.categories.options import CategoryOptions, CategoryReport
from indexer.learners.categories.trainer import SiteTrainer
from indexer.learners.categories.training_data import load_training_data, save_training_data
from indexer.models.categories.clicks import Clicks
from indexer.numeric.serialization import serialize_arrays
from indexer.readers.labels.taxonomy import read_taxonomy
from indexer.storage import journal, model_store
from indexer.storage.generations import Generation, Generations
from indexer.storage.lease import Lease

_MODEL_FAMILY = "categories"


def learn_from_logs(context: LearnerContext, logs: LogSource, options: CategoryOptions) -> CategoryReport:
    """Store the clicks of `logs`, then train and publish a model, holding the categories lease.

    If no pages are indexed yet, publish an empty model, so that training is deferred until they are. Raise
    `RefusedError` if `logs` is the events index and has far fewer clicks than the current model was trained on.
    """
    store = context.store
    source = Path(options.taxonomy) if isinstance(options.taxonomy, str | os.PathLike) else options.taxonomy
    category_names = [] if source is None else read_taxonomy(source, logs.dialect.encoding)
    with lease_and_backfill(context, "categories") as lease:
        live = Generations(store, "pages").get_live()
        pages_version = journal.get_content_version(store, live)
        trainer = SiteTrainer(store, live, context.encoder, context.progress) if live else None
        if trainer:
            trainer.validate_categories(category_names)
        clicks = Clicks.from_frames(logs.iter_frames())
        previous_count = 0 if logs.sources or not (previous := load_training_data(store)) else len(previous.clicks)
        if len(clicks) < MIN_RETAINED_FRACTION * previous_count:
            raise RefusedError(
                f"The categories were learned from {previous_count:,} clicks, and the events index has only "
                f"{len(clicks):,}. Nothing was changed. Specify the log to learn from."
            )
        model, report = trainer.train_model(clicks, category_names) if trainer else (None, CategoryReport(len(clicks)))
        lease.renew()
        save_training_data(store, clicks, category_names)
        data = model.to_bytes(pages_version) if model else serialize_arrays({}, {"stamp": pages_version})
        model_store.publish_model(store, _MODEL_FAMILY, data)
    return report


def refit_model(context: LearnerContext, lease: Lease, pages: Generation, pages_version: str) -> None:
    """Train and publish a model from `pages` and the stored training data, if there is any."""
    if data := load_training_data(context.store):
        trainer = SiteTrainer(context.store, pages, context.encoder, context.progress)
        trainer.validate_categories(data.taxonomy)
        model, _ = trainer.train_model(data.clicks, data.taxonomy)
        lease.renew()
        model_store.publish_model(context.store, _MODEL_FAMILY, model.to_bytes(pages_version))
