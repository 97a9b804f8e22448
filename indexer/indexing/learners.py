"""The `Learner` protocol, and the operations that run on every learner in turn."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

import msgspec

from indexer.domain.errors import InputError, NotFoundError, RefusedError
from indexer.domain.normalization import normalize_user
from indexer.domain.progress import ProgressReporter
from indexer.domain.records import Ad
from indexer.storage import model_store
from indexer.storage.lease import Lease
from indexer.storage.store import Store

if TYPE_CHECKING:
    from indexer.encoders import Encoder
    from indexer.indexing.logs import LogSource

LearnerName = Literal["spelling", "categories", "segments"]


@dataclass(frozen=True)
class LearnerContext:
    """The dependencies of every learner operation."""

    store: Store
    encoder: Encoder
    progress: ProgressReporter


class Learner[Options, Result](Protocol):
    """A job that fits a model to logs and publishes it. `str(result)` is a summary for the user.

    Every `index` command imports every learner, so one must import its training code inside the methods that need it.
    """

    @property
    def name(self) -> LearnerName:
        """The name of the command, of the published model's family, and of the lease that serializes its runs."""

    def parse_options(self, values: Mapping[str, Any]) -> Options:
        """Return the options with these field `values`. Raise `TypeError` for an unknown field."""

    def learn(self, context: LearnerContext, logs: LogSource, options: Options) -> Result:
        """Fit a model to `logs`, publish it, and write its fields to the live records.

        Raise `RefusedError` if another run holds the lease, or if `logs` is the events index and is much smaller than
        the log of the current model.
        """

    def relearn(self, context: LearnerContext, logs: LogSource) -> Result:
        """Run `learn` with the options of the current model, or with the defaults if there is none."""

    def refit_if_stale(self, context: LearnerContext, lease: Lease) -> None:
        """Refit from stored data if the live records have changed. The caller holds `lease`, and backfills later."""

    def prepare_ad_update(self, context: LearnerContext, ads: Iterable[Ad]) -> None:
        """Adapt the published model, if any, to `ads` that an update is about to write. `ads` is read lazily."""

    def erase_user(self, context: LearnerContext, user: str) -> None:
        """Remove `user`, whose tombstone already exists, from the stored data. This must be idempotent."""


type Learners = Sequence[Learner[Any, Any]]


class RelearnResult(msgspec.Struct, frozen=True):
    """The outcome of relearning one model. Exactly one of `report` and `skipped` is set."""

    sidecar: LearnerName
    """The learner's name."""
    report: Any = None
    skipped: str | None = None
    """The reason why the model was left unchanged."""


def get_learner(learners: Learners, name: str) -> Learner[Any, Any]:
    """Return the learner called `name`. Raise `InputError` if there is none."""
    for learner in learners:
        if learner.name == name:
            return learner
    raise InputError(f"kind must be one of {', '.join(learner.name for learner in learners)}, got {name!r}.")


def relearn_all(learners: Learners, context: LearnerContext, logs: LogSource) -> Iterator[RelearnResult]:
    """Relearn each model and yield its outcome. A learner that lacks data is skipped, and the others still run."""
    for learner in learners:
        try:
            yield RelearnResult(learner.name, learner.relearn(context, logs))
        except (InputError, NotFoundError, RefusedError) as error:
            yield RelearnResult(learner.name, skipped=str(error))


def refit_stale_models(learners: Learners, context: LearnerContext) -> None:
    """Refit the models that were fitted to ads or pages that are no longer live.

    Wait for any `learn` in progress, since it may have read those records too.
    """
    for learner in learners:
        lease = Lease(context.store, learner.name, blocking=True)
        if is_running := lease.is_held():
            context.progress(f"Waiting for the {learner.name} to be learned", None)
        if is_running or learner.name in model_store.get_current_models(context.store):
            # The current model stays if no training data is left, or if the vectors are from another encoder.
            with lease, suppress(InputError, RefusedError):
                learner.refit_if_stale(context, lease)


def erase_user(learners: Learners, context: LearnerContext, user: str) -> None:
    """Erase `user` permanently, even if no event has that id yet. A second call completes an interrupted one."""
    from indexer.storage import events
    from indexer.storage.erasure import ErasedUsers

    context.store.check_formats()
    user = normalize_user(user)
    ErasedUsers(context.store).add(user)
    events.anonymize_user(context.store, user)
    for learner in reversed(learners):  # The first is the slowest, so it runs last.
        learner.erase_user(context, user)
