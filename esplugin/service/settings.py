"""The service's settings."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from indexer.domain.errors import InputError, RefusedError
from indexer.storage.retention import MAX_RETENTION_DAYS, MIN_RETENTION_DAYS


@dataclass(frozen=True, kw_only=True)
class ServiceSettings:
    """Raises `InputError` for an invalid value, and `RefusedError` if a service with no token would be exposed."""

    host: str = "127.0.0.1"
    port: int = 8280
    token: str | None = field(default=None, repr=False)
    allowed_hosts: Sequence[str] = ()
    """Public hostnames by which callers with no token may reach the service, through a proxy."""
    deadline: float = 1.0
    """The timeout of a match in seconds, after which the response has no ads."""
    retention_days: int | None = None
    """Stored at startup as the prefix's retention period. None keeps the stored period."""
    trusted_proxies: Sequence[str] = ()
    """The addresses or networks whose `X-Forwarded-For` header is trusted."""
    public_attributes: Sequence[str] = ()
    """The ad attributes that callers with no token may see and filter by, in addition to the standard ones."""

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise InputError("ESPLUGIN_TOKEN must be printable ASCII with no spaces. Try `openssl rand -hex 16`.")
        if self.token is None and (self.allowed_hosts or not _is_loopback(self.host)):
            exposed_host = self.allowed_hosts[0] if self.allowed_hosts else self.host or "every address"
            raise RefusedError(f"Other machines could reach {exposed_host}. Set ESPLUGIN_TOKEN, or stay on 127.0.0.1.")
        if not 0 <= self.port <= 65_535:
            raise InputError(f"--port must be from 0 to 65,535, got {self.port}.")
        if not 0 < self.deadline <= 60:
            raise InputError(f"--deadline must be over 0 and at most 60 seconds, got {self.deadline:g}.")
        if self.retention_days is not None and not MIN_RETENTION_DAYS <= self.retention_days <= MAX_RETENTION_DAYS:
            limits = f"from {MIN_RETENTION_DAYS} to {MAX_RETENTION_DAYS:,}"
            raise InputError(f"--retention-days must be {limits}, got {self.retention_days}.")
        for proxy in self.trusted_proxies:
            try:
                ipaddress.ip_network(proxy)
            except ValueError:
                raise InputError(f"--trusted-proxy must be an IP address or network, got {proxy!r}.") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
