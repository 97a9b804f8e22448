"""Canonicalizes URLs, so that the variants of a page's URL compare equal."""

import re
from urllib.parse import quote, urljoin, urlsplit, urlunsplit

_SCHEME_PATTERN = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_WEB_SCHEME_PATTERN = re.compile(r"https?://", re.IGNORECASE)
_is_canonical = re.compile(r"https?://[a-z0-9.-]+(?::[0-9]{4})?(?:/(?!\.)[\w.~-]*)+", re.ASCII).fullmatch
"""A fast path: most links are already canonical, and parsing one is slow."""
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_TRACKING_PARAMETER_PATTERN = re.compile(
    r"(utm_\w+|gclid|gclsrc|gad_source|gad_campaignid|dclid|gbraid|wbraid|srsltid|fbclid|msclkid|yclid|ttclid|twclid"
    r"|igshid|li_fat_id|mc_cid|mc_eid|mkt_tok|_ga|_gl|_hsenc|_hsmi)(=|$)",
    re.IGNORECASE,
)


def canonicalize_url(url: str) -> str:
    """Return `url` with a lower-case scheme and host and uniform percent-encoding.

    Credentials, a default port, dot segments, the fragment and tracking parameters are removed. Anything but an http or
    https URL is only trimmed.
    """
    url = url.strip()
    if _is_canonical(url) or not is_web_url(url):
        return url
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS[parts.scheme])
    query = "&".join(pair for pair in parts.query.split("&") if pair and not _TRACKING_PARAMETER_PATTERN.match(pair))
    path = urljoin("http://host/", f".{parts.path}")[len("http://host") :] if "/." in parts.path else parts.path
    return urlunsplit((parts.scheme, host, _percent_encode(path) or "/", _percent_encode(query), ""))


def is_web_url(text: str) -> bool:
    """Return whether `text` starts with `http://` or `https://`, in any case."""
    return _WEB_SCHEME_PATTERN.match(text) is not None


def resolve_url(base: str, link: str) -> str:
    """Return `link` resolved against `base`, or unchanged if either is malformed."""
    try:
        return link if _SCHEME_PATTERN.match(link) else urljoin(base, link)
    except ValueError:
        return link


def _percent_encode(text: str) -> str:
    escaped = quote(text, safe="%/:?@!$&'()*+,;=[]", errors="replace")
    return re.sub("%[0-9a-fA-F]{2}", lambda escape: escape[0].upper(), escaped)
