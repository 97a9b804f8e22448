"""The Python API. Each command, and each route of the HTTP service, makes one call to it."""

from esplugin.api.cluster import ClusterMixin
from esplugin.api.controls import ControlsMixin
from esplugin.api.evaluation import EvaluationMixin
from esplugin.api.inventory import InventoryMixin
from esplugin.api.learning import LearningMixin
from esplugin.api.matching import MatchingMixin


class Plugin(InventoryMixin, MatchingMixin, ControlsMixin, LearningMixin, EvaluationMixin, ClusterMixin):
    """One publisher's ads and pages on one cluster. Thread-safe.

    Omitted arguments come from the environment: ESPLUGIN_URL and its credentials, ESPLUGIN_PREFIX, and ESPLUGIN_MODEL
    for the embedding model's directory. Without any URL it uses the local node. `cache_seconds` is the time to live of
    the cached parameters of pages and users. Ads are never cached.
    """
