"""Issues a token for each decision, and stores the decision and its impressions and clicks, each at most once."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from esplugin.serving.decision import MatchedAd
from esplugin.tracking.callers import Caller
from esplugin.tracking.schemas import DecisionContext, DecisionRequest, Event, EventResult, IgnoreReason, ServedAd
from esplugin.tracking.tokens import DecisionToken, TokenAd, TokenCipher
from indexer.domain.events import ClickEvent, DecisionEvent, ImpressionEvent, RequestSource, StoredEvent
from indexer.storage import events
from indexer.storage.store import Store

MAX_LOGGED_QUERY_CHARACTERS = 256
"""Typed queries are shorter, and each character lengthens the token."""
MAX_PENDING_DECISIONS = 50_000
"""About 50 MB. Decisions past this limit are dropped, but their impressions and clicks are still counted."""
_FLUSH_BATCH_SIZE = 2_000
_DECISION_TTL_MILLIS = events.DECISION_TTL // timedelta(milliseconds=1)
_TRUSTED_CALLER = Caller(trusted=True)


class EventLogger:
    """Writes to the events index of one prefix. Thread-safe."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cipher: TokenCipher | None = None
        self._pending: deque[DecisionEvent] = deque()
        self._dequeue_lock = threading.Lock()
        self.dropped_count = 0
        """The number of decisions that were dropped because the queue was full."""

    @property
    def pending_count(self) -> int:
        """The number of decisions that are queued for `flush`."""
        return len(self._pending)

    def get_cipher(self, *, reload: bool = False) -> TokenCipher:
        """Return the cipher. The first call creates the events index and reads the key; `reload` reads it again."""
        if self._cipher is None:
            events.ensure_index(self._store)
        if reload or self._cipher is None:
            self._cipher = TokenCipher(self._store)
        return self._cipher

    def enqueue_decision(
        self,
        context: DecisionContext,
        ads: Sequence[MatchedAd],
        caller: Caller = _TRUSTED_CALLER,
        reason: str | None = None,
        *,
        client: str | None = None,
        ranker: str | None = None,
    ) -> str | None:
        """Queue a decision for `flush`, with no I/O. Return its token, or None until `get_cipher` has succeeded."""
        cipher = self._cipher
        token = _build_token(context, ads, caller, client, cipher)
        if len(self._pending) < MAX_PENDING_DECISIONS:
            self._pending.append(_build_decision_event(token, reason, ranker or "hybrid"))
        else:
            self.dropped_count += 1
        return cipher.encrypt(token) if cipher else None

    def flush(self) -> None:
        """Store the queued decisions. If a write raises, its decisions stay in the queue."""
        for _ in range(0, len(self._pending), _FLUSH_BATCH_SIZE):
            with self._dequeue_lock:
                batch = [self._pending.popleft() for _ in range(min(_FLUSH_BATCH_SIZE, len(self._pending)))]
            try:
                events.write_events(self._store, batch)
            except BaseException:
                self._pending.extendleft(reversed(batch))
                raise

    def log_decision(self, decision: DecisionRequest) -> str:
        """Store a decision that a trusted caller made with the search template, and return its token."""
        cipher = self.get_cipher()
        token = _build_token(decision, decision.ads, _TRUSTED_CALLER, decision.client, cipher)
        events.write_events(self._store, [_build_decision_event(token, decision.reason)])
        return cipher.encrypt(token)

    def record_events(self, reported_events: Sequence[Event]) -> list[EventResult]:
        """Store the valid events, and return a result for each event once they are durable.

        The call is idempotent: after an error, send all of them again.
        """
        tokens = self._decrypt_tokens({event.decision for event in reported_events})
        entries = [_build_ad_event(event, tokens[event.decision]) for event in reported_events]
        is_new = iter(events.write_events(self._store, [entry for entry in entries if not isinstance(entry, str)]))
        results = []
        for entry in entries:
            if isinstance(entry, str):
                results.append(EventResult(False, entry))
            else:
                results.append(EventResult(True, None) if next(is_new) else EventResult(False, "repeated"))
        return results

    def _decrypt_tokens(self, ciphertexts: Iterable[str]) -> dict[str, DecisionToken | None]:
        cipher = self.get_cipher()
        tokens = {ciphertext: cipher.decrypt(ciphertext) for ciphertext in ciphertexts}
        if all(tokens.values()):
            return tokens
        cipher = self.get_cipher(reload=True)  # The key may have been replaced since it was last read.
        return {ciphertext: token or cipher.decrypt(ciphertext) for ciphertext, token in tokens.items()}


def _build_token(
    context: DecisionContext,
    ads: Iterable[MatchedAd | ServedAd],
    caller: Caller,
    client: str | None,
    cipher: TokenCipher | None,
) -> DecisionToken:
    time_millis, identity = events.get_time_millis(), caller.get_identity(client)
    source: RequestSource = "query" if context.query is not None else "page" if context.page is not None else "text"
    return DecisionToken(
        decision_id=f"{time_millis:011x}{os.urandom(8).hex()}",  # The engine looks up increasing ids fastest.
        time_millis=time_millis,
        source=source,
        user=context.user,
        query=context.query and context.query[:MAX_LOGGED_QUERY_CHARACTERS],
        page=context.page,
        ads=[TokenAd(ad.id, ad.advertiser, round(ad.second_price * 1e6)) for ad in ads],
        client=cipher.hash_client(identity) if cipher and identity else None,
        trusted=caller.trusted,
    )


def _get_shared_fields(token: DecisionToken) -> dict[str, Any]:
    """Return the fields that a decision has in common with its impressions and clicks."""
    personal_fields = {"user": token.user, "client": token.client, "query": token.query or None, "page": token.page}
    return {"decision": token.decision_id, "source": token.source, "trusted": token.trusted, **personal_fields}


def _build_decision_event(token: DecisionToken, reason: str | None, ranker: str | None = None) -> DecisionEvent:
    return DecisionEvent(
        id=token.decision_id,
        time=token.time_millis,
        ads=[ad.ad_id for ad in token.ads],
        filled=1 if token.ads else 0,
        ranker=ranker,
        reason=reason,
        **_get_shared_fields(token),
    )


def _build_ad_event(event: Event, token: DecisionToken | None) -> StoredEvent | IgnoreReason:
    """Return the document to store for `event`, or the reason to ignore it.

    The document's id is the same whichever service receives the event, so the engine stores it only once.
    """
    if token is None:
        return "forged"
    if (time_millis := events.get_time_millis()) - token.time_millis > _DECISION_TTL_MILLIS:
        return "expired"
    for position, ad in enumerate(token.ads, 1):
        if ad.ad_id == event.ad:
            fields = _get_shared_fields(token)
            fields |= {"id": f"{token.decision_id}-{position}-{event.action}", "time": time_millis}
            fields |= {"ad": ad.ad_id, "advertiser": ad.advertiser, "place": position}
            if event.action == "click":
                return ClickEvent(clicked=1, cost=ad.cost_micros / 1e6, cost_micros=ad.cost_micros, **fields)
            return ImpressionEvent(clicked=0, **fields)
    return "not_in_decision"
