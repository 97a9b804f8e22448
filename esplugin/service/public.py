"""What a caller without the token may send to POST /match, and what it may see of the result."""

import unicodedata
from collections.abc import Collection
from typing import Any

import msgspec

from esplugin.service.auth import build_unauthorized_error
from esplugin.service.schemas import MatchRequest, MatchResponse
from indexer.domain.normalization import normalize_advertiser

PUBLIC_ARGUMENTS = frozenset({"query", "page", "text", "size", "filters", "context", "spelling"})
"""The others identify a user, or would let the caller set prices and infer bids by probing."""
PUBLIC_AD_FIELDS = frozenset({"id", "relevance", "title", "body", "url", "image", "price", "advertiser", "attributes"})
"""`family` and `category` are absent because they hold an advertiser's own names for ad groups and product types."""
PUBLIC_ATTRIBUTES = frozenset(
    {"brand", "color", "size", "material", "pattern", "condition", "gender", "age_group", "gtin", "mpn"}
)
"""The attributes that a product listing displays."""
DERIVED_CONTEXT = frozenset({"segment", "category", "network"})
"""The names that `mappings/templates/parts/context.mustache` adds to a request's context."""
DERIVED_PAGE_CONTEXT = DERIVED_CONTEXT | {"language"}
"""A page's or a text's language is detected. A query's isn't, so any caller may state it."""

_NAME_CATEGORIES = frozenset({"Ll", "Lu", "Lo", "Mn", "Mc", "Nd"})


class PublicPolicy:
    """Validates the requests of untrusted callers, and redacts their responses."""

    def __init__(self, extra_attributes: Collection[str]) -> None:
        """`extra_attributes` are public in addition to `PUBLIC_ATTRIBUTES`."""
        self._attributes = PUBLIC_ATTRIBUTES | {name.strip().lower() for name in extra_attributes}

    def validate_request(self, request: MatchRequest) -> None:
        """Raise a 401 error that names the first part of `request` that needs the token."""
        arguments = request.to_arguments()
        private_names = sorted(arguments.keys() - PUBLIC_ARGUMENTS)
        if not request.log:
            private_names.append("log")
        if request.client is not None:
            private_names.append("client")
        private_names += [
            f"filters.{name}" for name in arguments.get("filters", ()) if not self._is_public_attribute(name)
        ]
        derived_names = DERIVED_PAGE_CONTEXT if request.query is None else DERIVED_CONTEXT
        private_names += [
            f"context.{name}"
            for name in arguments.get("context", ())
            if not is_public_context_name(name, derived_names)
        ]
        if private_names:
            raise build_unauthorized_error(f"`{private_names[0][:100]}` needs the token.")

    def redact_response(self, response: MatchResponse) -> dict[str, Any]:
        """Return `response` with only the public fields and attributes of its ads."""
        body: dict[str, Any] = msgspec.to_builtins(response)
        return body | {"ads": [*map(self._redact_ad, body["ads"])]}

    def _redact_ad(self, ad: dict[str, Any]) -> dict[str, Any]:
        attributes = {
            name: value for name, value in ad.pop("attributes", {}).items() if self._is_public_attribute(name)
        }
        public_fields = {name: value for name, value in ad.items() if name in PUBLIC_AD_FIELDS}
        return public_fields | {"attributes": attributes} if attributes else public_fields

    def _is_public_attribute(self, name: str) -> bool:
        return name.strip().lower() in self._attributes


def is_public_context_name(name: str, derived_names: Collection[str]) -> bool:
    """Return whether no value of the context attribute `name` can be mistaken for one of `derived_names`.

    The engine compares `name=value` after lowercasing and ASCII folding. It folds more symbols and Latin letters than
    Unicode normalization does, so a name with any of those is refused too.
    """
    folded_name = normalize_advertiser(name)
    return folded_name not in derived_names and all(map(_is_name_character, folded_name))


def _is_name_character(character: str) -> bool:
    if character.isascii():
        return character.isprintable() and character != "="
    unicode_name = unicodedata.name(character, "")
    is_length_mark = "PROLONGED SOUND MARK" in unicode_name  # Common in Japanese, though a modifier letter.
    return is_length_mark or (unicodedata.category(character) in _NAME_CATEGORIES and "LATIN" not in unicode_name)
