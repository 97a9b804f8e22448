"""The feed or campaign that an ad was loaded from, and its advertiser if the file names none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import PurePath

from msgspec.structs import replace

from indexer.domain.normalization import normalize_advertiser
from indexer.domain.records import Ad
from indexer.domain.values import sanitize_text
from indexer.readers.deferred import DeferredEntries
from indexer.readers.notes import NoteCollector
from indexer.readers.rows import Entry, Reject

SOURCE_PREFIXES = ("campaign:", "feed:")
_MAX_HOST_COUNT = 10_000
_HOST_PATTERN = re.compile(
    r"(?:https?://(?:[^/?#@]*@)?)?(?:www\.)?([\w-]{1,63}(?:\.[\w-]{1,63}){1,8})(?:[:/?#]|$)", re.I
)
_ASCII_PUNCTUATION = str.maketrans("‐‑–—−‘’“”", "-----''\"\"")


def normalize_name(name: str) -> str:
    """Return the key of a campaign, ad group or list name, ignoring case, whitespace and typographic punctuation."""
    normalized = unicodedata.normalize("NFKC", name).translate(_ASCII_PUNCTUATION).casefold()
    return " ".join(normalized.split()).rstrip(".") or name


def build_campaign_source(advertiser: str | None, campaign: str) -> str:
    """Return `Ad.loaded_from` for `campaign`. `advertiser` is `--advertiser` or the account, never a derived name."""
    return f"campaign:{normalize_advertiser(advertiser or '').replace('/', '%2F')}/{normalize_name(campaign)}"


def build_feed_source(path: PurePath) -> str:
    """Return `Ad.loaded_from` for the feed at `path`, ignoring its directory and any `.gz` suffix."""
    return f"feed:{sanitize_text(path.name).removesuffix('.gz')}"


class HostCounter:
    """Counts the hosts of one file's links, to name the advertiser of the ads that have none."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add_url(self, url: str | None) -> None:
        """Count the host of `url`, without `www.`. A relative or missing URL is ignored."""
        if url and (match := _HOST_PATTERN.match(url)):
            host = match[1].lower()
            if host in self._counts or len(self._counts) < _MAX_HOST_COUNT:
                self._counts[host] += 1

    def get_advertiser(self, source: str) -> str:
        """Return the most frequent host, the first alphabetically in a tie, or else the file name of `source`."""
        return max(sorted(self._counts), key=self._counts.__getitem__, default=PurePath(source).name)


def note_derived_advertiser(notes: NoteCollector, advertiser: str, ad_count: int = 1) -> None:
    """Record that `ad_count` ads were assigned the derived name `advertiser`."""
    notes.add("Ads whose advertiser is derived from their file's links (--advertiser sets it)", advertiser, ad_count)


def assign_feed_advertiser(
    entries: Iterable[Entry[Ad] | Reject], source: str, notes: NoteCollector
) -> Iterator[Entry[Ad] | Reject]:
    """Yield one feed's `entries` in order. Ads with no advertiser all get the same one, whatever the row order."""
    hosts, ad_count = HostCounter(), 0
    with closing(DeferredEntries()) as deferred:
        for entry in entries:
            deferred.append(entry)
            if isinstance(entry, Entry) and not entry.record.advertiser:
                hosts.add_url(entry.record.url)
                ad_count += 1
        advertiser = hosts.get_advertiser(source)
        if ad_count:
            note_derived_advertiser(notes, advertiser, ad_count)
        for entry in deferred:
            if isinstance(entry, Entry) and not entry.record.advertiser:
                yield Entry(entry.location, replace(entry.record, advertiser=advertiser))
            else:
                yield entry
