"""The category learner: trains on the live pages and a log, and assigns a `category` to pages and ads."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Final

from indexer.domain.records import Ad
from indexer.indexing.learners import LearnerContext
from indexer.learners.categories.options import CategoryOptions, CategoryReport
from indexer.numeric.serialization import deserialize_arrays
from indexer.storage import journal, model_store
from indexer.storage.generations import Generations
from indexer.storage.lease import Lease

if TYPE_CHECKING:
    from indexer.indexing.logs import LogSource

__all__ = ["CategoryLearner", "CategoryOptions", "CategoryReport"]


class CategoryLearner:
    """The `Learner` of categories."""

    name: Final = "categories"

    def parse_options(self, values: Mapping[str, Any]) -> CategoryOptions:
        """Return the options with these field `values`."""
        return CategoryOptions(**values)

    def learn(self, context: LearnerContext, logs: LogSource, options: CategoryOptions) -> CategoryReport:
        """Train and publish the category model, and write its predictions to the pages and ads."""
        from indexer.learners.categories.learning import learn_from_logs

        return learn_from_logs(context, logs, options)

    def relearn(self, context: LearnerContext, logs: LogSource) -> CategoryReport:
        """Run `learn` with the taxonomy of the current model. Raise `NotFoundError` if no pages are indexed."""
        from indexer.learners.categories.training_data import load_training_data

        Generations(context.store, "pages").require_live()
        data = load_training_data(context.store)
        return self.learn(context, logs, CategoryOptions(taxonomy=data.taxonomy if data and data.taxonomy else None))

    def refit_if_stale(self, context: LearnerContext, lease: Lease) -> None:
        """Refit the model on the stored training data if the pages have changed since it was trained.

        If the new pages can't be trained on, raise `InputError` and leave the current model published.
        """
        store = context.store
        if (live := Generations(store, "pages").get_live()) is None:
            return
        pages_version = journal.get_content_version(store, live)
        model_id = model_store.get_current_models(store).get(self.name)
        if not model_id or deserialize_arrays(model_store.load_model(store, model_id))[1]["stamp"] != pages_version:
            from indexer.learners.categories.learning import refit_model

            refit_model(context, lease, live, pages_version)

    def prepare_ad_update(self, context: LearnerContext, ads: Iterable[Ad]) -> None:
        """Do nothing, since the model does not depend on the ads."""

    def erase_user(self, context: LearnerContext, user: str) -> None:
        """Remove the clicks of `user` from the stored training data. The published model is not refitted."""
        from indexer.learners.categories.training_data import erase_user_clicks

        erase_user_clicks(context.store, user)
