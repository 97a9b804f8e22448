"""The spelling learner: fits a speller, replaces the queries index, and writes the ads' spelling fields."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Final

from indexer.domain.records import Ad
from indexer.indexing.backfill import Backfiller
from indexer.indexing.learners import LearnerContext
from indexer.learners.spelling.metadata import EVIDENCE_FAMILY, MODEL_FAMILY, get_ads_version, load_current_meta
from indexer.learners.spelling.options import SpellingOptions, SpellingResult
from indexer.storage import model_store
from indexer.storage.generations import Generations
from indexer.storage.lease import Lease

if TYPE_CHECKING:
    from indexer.indexing.logs import LogSource

__all__ = ["SpellingLearner", "SpellingOptions", "SpellingResult", "load_current_meta"]


class SpellingLearner:
    """The `Learner` of spelling."""

    name: Final = "spelling"

    def parse_options(self, values: Mapping[str, Any]) -> SpellingOptions:
        """Return the options with these field `values`."""
        return SpellingOptions(**values)

    def learn(self, context: LearnerContext, logs: LogSource, options: SpellingOptions) -> SpellingResult:
        """Fit and publish a speller from `logs` and the live ads, replace the queries index, and update the ads."""
        from indexer.learners.spelling.learning import learn_from_logs

        return learn_from_logs(context, logs, options)

    def relearn(self, context: LearnerContext, logs: LogSource) -> SpellingResult:
        """Run `learn` with the options of the current model, or with the defaults if there is none."""
        meta = load_current_meta(context.store)
        options = SpellingOptions(words=meta["words"], without=meta["without"]) if meta else SpellingOptions()
        return self.learn(context, logs, options)

    def refit_if_stale(self, context: LearnerContext, lease: Lease) -> None:
        """Refit from the stored counts if the ads have changed since the fit, or if a run was interrupted."""
        store = context.store
        meta = load_current_meta(store)
        if meta and (meta["ads"] != get_ads_version(store) or Generations(store, "queries").find_by_role("building")):
            from indexer.learners.spelling import learning

            learning.refit_model(context, lease, learning.load_evidence(store, meta), meta)

    def prepare_ad_update(self, context: LearnerContext, ads: Iterable[Ad]) -> None:
        """Protect the names and the unknown words of `ads` from correction, until the speller is refitted."""
        if model_id := model_store.get_current_models(context.store).get(MODEL_FAMILY):
            from indexer.learners.spelling.protected_words import add_protected_words

            add_protected_words(context.store, model_id, ads)

    def erase_user(self, context: LearnerContext, user: str) -> None:
        """Refit without the rare words of `user`, and remove them from older models and the ads' `misspellings`."""
        store = context.store
        with Lease(store, self.name, blocking=True) as lease:  # A running `learn` may already have read those words.
            if meta := load_current_meta(store):
                from indexer.learners.spelling import learning

                evidence = learning.load_evidence(store, meta)
                if rare_words := evidence.find_rare_words(user):
                    learning.refit_model(context, lease, evidence.remove_words(rare_words), meta)
            model_store.prune_all_but_current(store, MODEL_FAMILY)
            meta = load_current_meta(store)
            model_store.prune_models(store, EVIDENCE_FAMILY, [meta["log"]] if meta else [])
        if meta:
            Backfiller(store, context.encoder, context.progress).backfill("ads", ["live", "previous"])
