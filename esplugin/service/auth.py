"""Access control: the bearer token, and the checks against cross-site requests and DNS rebinding."""

import hmac
import re
from collections.abc import Mapping

from litestar.exceptions import NotAuthorizedException, PermissionDeniedException

from esplugin.service.settings import ServiceSettings

_NON_PUBLIC_HOSTNAME = re.compile(r"[\w-]*|[\w.-]+\.localhost|\d+(\.\d+){3}|\[[\da-f:.]+\]")
"""Hosts that are not in public DNS, so that another site can't rebind them to this service's address."""

RawHeaders = Mapping[bytes, bytes]


class AccessControl:
    """Decides from a request's headers whether it is allowed, and whether its caller is trusted."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._token = settings.token.encode() if settings.token else None
        self._allowed_hostnames = {hostname.lower() for hostname in settings.allowed_hosts}

    def authorize(self, headers: RawHeaders, *, is_page: bool = False) -> bool:
        """Return whether the caller is trusted.

        Raise a 401 error for an invalid token, and a 403 error for an unknown host or a cross-site request.
        `is_page` allows cross-site requests, since any site may link to a page.
        """
        has_token = self.has_token(headers)
        if self._token and not has_token and _get_bearer_token(headers) is not None:
            raise build_unauthorized_error("The token is invalid.")
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if not has_token and not self._is_allowed_hostname(hostname := _strip_port(host)):
            raise PermissionDeniedException(
                f"The host {hostname[:100]!r} is not allowed. Send the token, or start the service with --allow-host."
            )
        if not is_page and self._is_cross_site(headers, host):
            raise PermissionDeniedException("Cross-site requests are not allowed. Call the service from your server.")
        return has_token or self._token is None

    def has_token(self, headers: RawHeaders) -> bool:
        """Return whether a token is set and `headers` contain it."""
        return self._token is not None and hmac.compare_digest(_get_bearer_token(headers) or b"", self._token)

    def _is_allowed_hostname(self, hostname: str) -> bool:
        return hostname in self._allowed_hostnames or _NON_PUBLIC_HOSTNAME.fullmatch(hostname) is not None

    def _is_cross_site(self, headers: RawHeaders, host: str) -> bool:
        if headers.get(b"sec-fetch-site", b"none") not in (b"same-origin", b"none"):
            return True
        if b"origin" not in headers:
            return False
        origin = headers[b"origin"].decode("latin-1").lower().rpartition("://")[2]
        return origin != host and _strip_port(origin) not in self._allowed_hostnames


def build_unauthorized_error(message: str) -> NotAuthorizedException:
    """Return a 401 error with `message`, followed by how to authenticate."""
    return NotAuthorizedException(
        f"{message} Send `Authorization: Bearer` with ESPLUGIN_TOKEN.", headers={"www-authenticate": "Bearer"}
    )


def _get_bearer_token(headers: RawHeaders) -> bytes | None:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else None


def _strip_port(host: str) -> str:
    hostname, colon, port = host.rpartition(":")
    return hostname if colon and port.isdigit() else host
