"""The sender of a request, and the identity by which distinct people are counted."""

import ipaddress
from functools import lru_cache

import msgspec

_IPV6_SITE_PREFIX_BITS = 48
"""One subscriber may be assigned an entire prefix of this length (RFC 6177)."""


class Caller(msgspec.Struct, frozen=True):
    """The sender of one request."""

    trusted: bool
    address: str = ""
    """The peer's IP address, or the one that a trusted proxy forwarded."""

    def get_identity(self, client: str | None) -> str | None:
        """Return a string that is equal for the requests of one person, or None if there is none.

        A trusted caller is a backend that relays many visitors, so only the `client` that it names identifies one.
        An untrusted caller is identified by its address, which it can't choose.
        """
        if self.trusted:
            return (_get_network(client) or client.strip() or None) if client else None
        return _get_network(self.address)


@lru_cache(maxsize=4096)
def _get_network(text: str) -> str | None:
    """Return the network of the subscriber who has the address `text`, or None if `text` is not an IP address."""
    try:
        address = ipaddress.ip_address(text.strip())
    except ValueError:
        return None
    if address.is_loopback:
        return "localhost"
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    site_network = ipaddress.IPv6Network((int(address), _IPV6_SITE_PREFIX_BITS), strict=False)
    return str(address.ipv4_mapped or address.sixtofour or site_network)
