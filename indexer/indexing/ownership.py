"""Which advertiser owns an ad, and the ids that keep two advertisers' ads apart. No function here does I/O."""

import hashlib
import re
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from msgspec.structs import replace

from indexer.domain.normalization import normalize_advertiser
from indexer.domain.records import Ad, Page

_DERIVED_NAME = re.compile(r"[\w-]+(\.[\w-]+)+")
_MAX_ID_PREFIX_BYTES = 400
_MAX_SLUG_LENGTH = 24
"""With the digest, these keep a qualified id under the engine's limit of 512 bytes."""


class Owner(NamedTuple):
    """What an ad reveals of its advertiser. `key` and `host` are empty if it has no advertiser or no URL."""

    key: str
    host: str
    from_vendor_file: bool

    @classmethod
    def from_ad(cls, ad: Ad) -> Self:
        """Return the owner of `ad`."""
        return cls(normalize_advertiser(ad.advertiser or ""), _parse_host(ad.url), ad.loaded_from is not None)

    @property
    def is_named(self) -> bool:
        """Whether the advertiser has a name other than the host of its link, which a feed has by default."""
        return bool(self.key) and not _is_within(self.host, self.key)

    def matches(self, other: Owner) -> bool:
        """Return whether both may be the same advertiser. Where either has no name, the hosts of the links decide."""
        if self.key and other.key and (self.key == other.key or (self.is_named and other.is_named)):
            return self.key == other.key
        if not (self.key or other.key or self.from_vendor_file or other.from_vendor_file):
            return True  # A site's own inventory, with no advertisers.
        if not (self.host and other.host):
            return not (self.key and other.key)
        return self.shares_site(other)

    def shares_site(self, other: Owner) -> bool:
        """Return whether both have links, and one's host is the other's or a subdomain of it."""
        return _is_within(self.host, other.host) or _is_within(other.host, self.host)


def get_file_id(ad: Ad) -> str:
    """Return the id that `ad` has in its advertiser's file."""
    return ad.original_id or ad.id


def has_same_owner(first: Ad, second: Ad) -> bool:
    """Return whether two ads may belong to the same advertiser."""
    owners = Owner.from_ad(first), Owner.from_ad(second)
    if owners[0].matches(owners[1]):
        return True
    # A derived name may be the host of the file's other links or, if it has no links, the file's name.
    derived_count = sum(bool(_DERIVED_NAME.fullmatch(owner.key)) and owner.from_vendor_file for owner in owners)
    if first.url:
        return first.url == second.url and derived_count == 1
    return not second.url and first.title == second.title and derived_count > 0


def is_same_ad(first: Ad | Page, second: Ad | Page) -> bool:
    """Return whether two records of one id are versions of one record, allowing for a renamed advertiser."""
    if not (isinstance(first, Ad) and isinstance(second, Ad)):
        return True
    return (first.title, first.url) == (second.title, second.url) or has_same_owner(first, second)


def qualify_id[R: (Ad, Page)](ad: R) -> R:
    """Return `ad` under an id that depends only on its advertiser and its file id, such as `1001~tea-co-5d41402a`."""
    assert isinstance(ad, Ad), "Only ads have advertisers."
    owner, file_id = Owner.from_ad(ad), get_file_id(ad)
    name = owner.key or owner.host
    slug = re.sub(r"[^a-z0-9]+", "-", name)[:_MAX_SLUG_LENGTH].strip("-") or "ad"
    # An ad whose qualified id is itself taken gets another one.
    attempt = ad.id if ad.original_id else ""
    digest = hashlib.blake2b(f"{name}\n{file_id}\n{attempt}".encode(), digest_size=4).hexdigest()
    prefix = file_id.encode()[:_MAX_ID_PREFIX_BYTES].decode(errors="ignore")
    return replace(ad, id=f"{prefix}~{slug}-{digest}", original_id=file_id)


def _parse_host(url: str | None) -> str:
    try:
        host = urlsplit(url if "/" in url.partition(".")[0] else f"//{url}").hostname if url else None
    except ValueError:
        return ""
    return normalize_advertiser(host or "").removeprefix("www.")


def _is_within(host: str, domain: str) -> bool:
    return ("." in domain and f".{host}".endswith(f".{domain.removeprefix('www.')}")) or (bool(host) and host == domain)
