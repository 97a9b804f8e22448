"""Readers that parse search and click logs into frames of events. `docs/logs.md` states the rules."""

from indexer.readers.logs.service import build_event_frame
from indexer.readers.logs.sources import read_log
from indexer.readers.logs.ubi import join_queries

__all__ = ["build_event_frame", "join_queries", "read_log"]
