"""Resolution of link targets and clicked items to page indices."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from indexer.domain.urls import canonicalize_url, is_web_url
from indexer.models.categories.matrices import UNKNOWN
from indexer.numeric.matrices import IntArray

_OPTIONAL_PREFIX = re.compile(r"^(https?:)?(//)?(www\.)?", re.IGNORECASE)
_OPTIONAL_SUFFIX = re.compile(r"/((index|default)\.(s?html?|php|aspx?))?$", re.IGNORECASE)


def strip_url(url: str) -> str:
    """Remove the scheme, `www.`, trailing slash and index file, in which a site's links often differ from its URLs."""
    return _OPTIONAL_SUFFIX.sub("", _OPTIONAL_PREFIX.sub("", url, 1))


def get_directory(stripped_url: str) -> str:
    """Return the parent directory of a result of `strip_url`, or "" for a host with no path."""
    return stripped_url.partition("?")[0].rpartition("/")[0]


class PageResolver:
    """Maps ids, URLs and absolute paths to page indices. Pages with the same URL resolve to the first of them."""

    def __init__(self, ids: Sequence[str], urls: Sequence[str]) -> None:
        """`urls` holds each page's canonical URL, or its id if it has no URL."""
        self._by_url: dict[str, int] = {}
        self.canonical_indices = np.array([self._by_url.setdefault(url, i) for i, url in enumerate(urls)], np.int32)
        """For each page, the index of the first page with the same URL."""
        self._by_id: dict[str, int] = dict(zip(ids, self.canonical_indices.tolist(), strict=True))
        self._by_stripped_url: dict[str, int] = {}
        self._by_path: dict[str, int] = {}
        for url, index in self._by_url.items():
            if is_web_url(url):
                self._by_stripped_url.setdefault(stripped_url := strip_url(url), index)
                if self._by_path.setdefault(path := stripped_url.partition("/")[2], index) != index:
                    self._by_path[path] = UNKNOWN  # Ambiguous: several hosts have this path.

    def resolve_all(self, references: Iterable[str]) -> IntArray:
        """Return the page index of each id, URL or absolute path, or `UNKNOWN` where no page matches."""
        return np.fromiter(map(self._resolve_reference, references), np.int32)

    def _resolve_reference(self, reference: str) -> int:
        if (index := self._by_id.get(reference, self._by_url.get(reference, UNKNOWN))) != UNKNOWN:
            return index
        if reference.startswith("/") and not reference.startswith("//"):
            return self._by_path.get(strip_url(canonicalize_url(f"http://host{reference}")).partition("/")[2], UNKNOWN)
        url = canonicalize_url(reference if is_web_url(reference) else f"http://{reference.removeprefix('//')}")
        return self._by_url.get(url, self._by_stripped_url.get(strip_url(url), UNKNOWN))
