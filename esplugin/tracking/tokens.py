"""Decision tokens. A token contains its decision, so any service can validate and price an event without a read.

Tokens are encrypted as well as authenticated (AES-SIV, RFC 5297): they hold prices and a user, and may appear in URLs.
"""

import base64
import hashlib
import os

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from indexer.client.engine import build_path
from indexer.domain.events import RequestSource
from indexer.storage.store import Store

_KEY_BYTES = 32


class TokenAd(msgspec.Struct, frozen=True, array_like=True):
    """One ad of a `DecisionToken`. The field order is part of the token format."""

    ad_id: str
    advertiser: str | None
    cost_micros: int
    """The cost of a click in millionths, which sum exactly."""


class DecisionToken(msgspec.Struct, frozen=True, array_like=True):
    """The plaintext of a token. Tokens outlive an upgrade, so here and in `TokenAd` only append optional fields."""

    decision_id: str
    time_millis: int
    source: RequestSource
    user: str | None
    query: str | None
    page: str | None
    ads: list[TokenAd]
    client: str | None = None
    trusted: bool | None = None


_ENCODER = msgspec.msgpack.Encoder()
_DECODER = msgspec.msgpack.Decoder(DecisionToken)


class TokenCipher:
    """Encrypts and decrypts tokens with the key that all services of a prefix share."""

    def __init__(self, store: Store) -> None:
        """Read the key from `store`, creating it if there is none. Raise `EngineError` if that fails."""
        key_path = build_path(store.get_name("keys"), "_doc", "decisions")
        while not (document := store.engine.request("GET", key_path, ignore_statuses=(404,))):
            store.ensure_index("keys", "keys")
            store.put_if_unchanged(key_path, {"secret": base64.b64encode(os.urandom(_KEY_BYTES)).decode()}, None)
        self._secret = base64.b64decode(document["_source"]["secret"])
        self._cipher = AESSIV(self._secret)

    def hash_client(self, identity: str) -> str:
        """Return the client key of `identity`: equal in every service of the prefix, and opaque without the secret."""
        return hashlib.blake2b(identity.encode(), digest_size=8, key=self._secret, person=b"client").hexdigest()

    def encrypt(self, token: DecisionToken) -> str:
        """Return the ciphertext of `token` as URL-safe Base64 without padding."""
        return base64.urlsafe_b64encode(self._cipher.encrypt(_ENCODER.encode(token), None)).rstrip(b"=").decode()

    def decrypt(self, ciphertext: str) -> DecisionToken | None:
        """Return the token in `ciphertext`, or None if it is malformed or was not encrypted with this key."""
        try:
            return _DECODER.decode(self._cipher.decrypt(base64.urlsafe_b64decode(ciphertext + "=="), None))
        except InvalidTag, ValueError:
            return None
