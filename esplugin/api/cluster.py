"""Cluster and Kibana setup, status and self-tests."""

from __future__ import annotations

from typing import TYPE_CHECKING

from esplugin.api.base import FilePath, PluginBase
from indexer.storage import scripts
from indexer.storage.layout import Layout, Replicas

if TYPE_CHECKING:
    from esplugin.doctor.checks import CheckResult
    from esplugin.reporting.kibana import KibanaInstallResult
    from indexer.indexing.status import GenerationStatus
    from indexer.indexing.upgrade import UpgradeResult


class ClusterMixin(PluginBase):
    """The administrative methods of `Plugin`."""

    def install(self) -> list[str]:
        """Store the scripts and search templates, and return their ids. Only this method needs a cluster privilege."""
        return scripts.install_scripts(self.store)

    def upgrade(self) -> UpgradeResult:
        """Convert what an older release stored under the prefix, in place. It is safe to interrupt and to repeat."""
        from indexer.indexing.upgrade import upgrade_prefix
        from indexer.learners import LEARNERS

        with self._invalidating_caches():
            return upgrade_prefix(self.store, self.encoder, self._progress, LEARNERS)

    def doctor(self) -> list[CheckResult]:
        """Run every script and template on a temporary index, and return how each compares with reference scores."""
        from esplugin.doctor.checks import run_checks

        return run_checks(self.store)

    def status(self) -> list[GenerationStatus]:
        """Return the generations of the ads, pages, users and queries."""
        from indexer.indexing.status import get_generation_statuses

        return get_generation_statuses(self.store)

    def layout(self, *, shards: int | None = None, replicas: Replicas | None = None) -> Layout:
        """Return the layout after any change. `replicas` applies immediately, and `shards` at each next rebuild."""
        return self.store.update_layout(shards, replicas)

    def kibana(self, url: str | None = None, file: FilePath | None = None) -> KibanaInstallResult:
        """Import the saved objects into Kibana at `url`, or write them to `file`. It needs no cluster."""
        from esplugin.reporting.kibana import install_saved_objects

        return install_saved_objects(self.prefix, url=url, file=file)
