"""The context passed to each feature: the data sets, the sizes to measure, and index prefixes on the engine."""

import secrets
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.inputs.data import DataSets
from esplugin import Plugin

MILLION = 1_000_000


@dataclass(frozen=True)
class Inventory:
    """Synthetic ads and pages that stay indexed between runs."""

    ad_count: int
    flat: bool = False
    """Omits keywords and negatives, whose nested documents slow the baselines and so bias the comparison."""

    @classmethod
    def parse(cls, name):
        return cls(int(name.removeprefix("flat-")), name.startswith("flat-"))

    @property
    def name(self):
        return f"{'flat-' * self.flat}{self.ad_count}"

    @property
    def size(self):
        return f"{self.ad_count:,} {'flat ' * self.flat}ads"


@dataclass(frozen=True)
class Scale:
    """Input sizes. The defaults are the small scale, and a tuple lists several sizes to measure."""

    inventories: tuple[Inventory, ...] = (Inventory(10_000),)
    max_ads_for_learning: int = 100_000
    """No spelling or segment model is learned for an inventory with more ads."""
    page_count: int = 2_000
    """The pages indexed with each inventory."""
    request_count: int = 600
    """For the fastest request types. Slower types use fewer."""
    run_count: int = 3
    """Repetitions of a command, or of another short measurement."""
    ad_count: int = 10_000
    baseline_ad_count: int = 2_500
    """The size of the subset that the baseline loads."""
    long_page_count: int = 200
    exported_ad_count: int = 30_000
    feed_rows: tuple[int, ...] = (10_000,)
    spelled_query_count: int = 2_000
    spelling_sets: int = 1
    log_rows: tuple[int, ...] = (100_000,)
    html_pages: int = 2_000
    hub_pages: int = 20_000
    site_pages: tuple[int, ...] = (5_000,)
    lda_passes: tuple[int, ...] = (3,)
    event_counts: tuple[int, ...] = (100_000,)
    soak_seconds: int = 600
    synthetic_ad_count: int = 10_000
    """The number of ads in the synthetic data sets."""


SCALES = {
    "tiny": Scale(
        inventories=(Inventory(300),),
        page_count=60,
        request_count=40,
        run_count=1,
        ad_count=200,
        baseline_ad_count=50,
        long_page_count=10,
        feed_rows=(300,),
        spelled_query_count=100,
        log_rows=(5_000,),
        html_pages=200,
        hub_pages=2_000,
        site_pages=(1_000,),
        lda_passes=(1,),
        event_counts=(10_000,),
        soak_seconds=10,
        synthetic_ad_count=300,
    ),
    "small": Scale(),
    "large": Scale(
        inventories=(Inventory(10_000), Inventory(MILLION, flat=True)),
        feed_rows=(10_000, 50_000),
        spelling_sets=2,
        log_rows=(100_000, MILLION),
        site_pages=(5_000, 20_000),
        event_counts=(100_000, MILLION),
    ),
}
SCALES["full"] = replace(
    SCALES["large"],
    inventories=(*SCALES["large"].inventories, Inventory(MILLION)),
    max_ads_for_learning=MILLION,
    request_count=2_000,
    run_count=11,
    baseline_ad_count=10_000,
    long_page_count=500,
    exported_ad_count=MILLION,
    feed_rows=(10_000, MILLION),
    spelled_query_count=10_000,
    spelling_sets=3,
    log_rows=(100_000, 10 * MILLION),
    html_pages=10_000,
    hub_pages=100_000,
    site_pages=(5_000, MILLION),
    lda_passes=(1, 3, 10),
    event_counts=(100_000, 10 * MILLION),
)


@dataclass(frozen=True)
class BenchmarkContext:
    """The inputs and resources of one benchmark run."""

    data: DataSets
    scale: Scale
    prefix: str
    directory: Path
    """For temporary files, which are deleted when the run ends."""
    reload: bool
    release_python: str | None = None
    """The interpreter of an environment in which another release is installed."""

    def open_plugin(self, inventory):
        """Return a `Plugin` on the prefix of `inventory`."""
        return Plugin(prefix=f"{self.prefix}-{inventory.name}")

    def iter_inventories(self):
        """Yield each inventory with an open `Plugin`."""
        for inventory in self.scale.inventories:
            with self.open_plugin(inventory) as plugin:
                yield inventory, plugin

    @contextmanager
    def open_temporary_plugin(self):
        """Yield a `Plugin` with a new prefix, and delete its indices and scripts on exit."""
        with Plugin(prefix=f"{self.prefix}-scratch-{secrets.token_hex(3)}") as plugin:
            store, scripts = plugin.store, plugin.install()
            try:
                yield plugin
            finally:
                for index in store.engine.request("GET", f"/{store.prefix}-*/_alias"):
                    store.delete_index(index)
                for script in scripts:
                    store.engine.request("DELETE", f"/_scripts/{script}")


def count_documents(plugin, kind):
    """Return the number of live ads, pages, users or queries."""
    return plugin.store.count_documents(plugin.store.get_name(kind))
