"""The objects that all route handlers of one service share."""

from esplugin.plugin import Plugin
from esplugin.service.auth import AccessControl
from esplugin.service.executors import Executors
from esplugin.service.metrics import Metrics
from esplugin.service.periodic_tasks import RateLimitedLogger
from esplugin.service.public import PublicPolicy
from esplugin.service.settings import ServiceSettings
from esplugin.tracking.event_logger import EventLogger


class ServiceContext:
    """The dependencies of the route handlers. Creating it sends no request and starts no thread."""

    def __init__(self, plugin: Plugin, settings: ServiceSettings) -> None:
        self.plugin = plugin
        self.access_control = AccessControl(settings)
        self.public_policy = PublicPolicy(settings.public_attributes)
        self.executors = Executors(settings.deadline)
        self.event_logger = EventLogger(plugin.store)
        self.metrics = Metrics(self.event_logger)
        self.match_error_logger = RateLimitedLogger("Matches are returning no ads")
