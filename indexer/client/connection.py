"""Connection settings. Any value may contain a secret, so no repr or error message quotes a URL or a credential."""

import math
import re
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from indexer.domain.errors import InputError

DEFAULT_TIMEOUT_SECONDS = 30.0

_INVALID_URL_MESSAGE = (
    "The engine's URL must look like https://host:9200 or https://user:password@host:9200/prefix, "
    "with any of / ? # , [ ] in the password percent-encoded."
)
_INVALID_PROXY_MESSAGE = (
    "ESPLUGIN_PROXY must look like http://host:3128 or http://user:password@host:3128, "
    "with any of / ? # @ [ ] in the password percent-encoded."
)


@dataclass(frozen=True)
class ConnectionConfig:
    """The settings for one cluster. Credentials in `url` move to `username` and `password`, and take precedence."""

    url: str | None = None
    """One node or several, separated by commas. Each may have a path prefix."""
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    """In its encoded form, or as `id:key`."""
    cloud_id: str | None = field(default=None, repr=False)
    ca_certs: Path | str | None = None
    """A PEM file with the certificate of a private authority."""
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    """Seconds to wait for a response."""
    proxy: str | None = field(default=None, repr=False)
    """The URL of an HTTP proxy, with its credentials if it needs any."""
    aws_region: str | None = None
    """If set, requests are signed with AWS Signature Version 4 for this region."""

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.cloud_id):
            raise InputError("Set either a URL (ESPLUGIN_URL) or a Cloud ID (ESPLUGIN_CLOUD_ID), and only one.")
        if self.url:
            self._extract_credentials(self.url)
        if bool(self.username) != bool(self.password):
            raise InputError("Basic authentication needs both ESPLUGIN_USERNAME and ESPLUGIN_PASSWORD.")
        if self.api_key and self.username:
            raise InputError("Set either ESPLUGIN_API_KEY or a user name and password, not both.")
        if self.api_key and not re.fullmatch(r"[!-~]+", self.api_key):
            raise InputError(
                "ESPLUGIN_API_KEY must be printable ASCII without spaces. Use only the key's encoded form."
            )
        if self.ca_certs and not Path(self.ca_certs).is_file():
            raise InputError(f"ESPLUGIN_CA_CERTS must name a PEM file, and {self.ca_certs} isn't a file.")
        if not 0 < self.timeout < math.inf:
            raise InputError(f"ESPLUGIN_TIMEOUT must be a positive number of seconds, got {self.timeout:g}.")
        if self.proxy and _parse_url(self.proxy, _INVALID_PROXY_MESSAGE).path.strip("/"):
            raise InputError(_INVALID_PROXY_MESSAGE)
        if self.aws_region and not re.fullmatch(r"[a-z]+(-[a-z0-9]+)+", self.aws_region):
            raise InputError("ESPLUGIN_AWS_REGION must be a region code, such as eu-west-1.")
        if self.aws_region and self.authorization:
            raise InputError("ESPLUGIN_AWS_REGION can't be combined with ESPLUGIN_API_KEY or ESPLUGIN_USERNAME.")

    @property
    def nodes(self) -> list[str]:
        """Each node's URL, without credentials."""
        return self.url.split(",") if self.url else [_decode_cloud_id(self.cloud_id or "")]

    @property
    def authorization(self) -> str | None:
        """The value of the `Authorization` header."""
        if self.api_key:
            return f"ApiKey {_encode_base64(self.api_key) if ':' in self.api_key else self.api_key}"
        return f"Basic {_encode_base64(f'{self.username}:{self.password}')}" if self.username else None

    @property
    def proxy_address(self) -> str | None:
        """The proxy's host and port, without credentials."""
        return urlsplit(self.proxy).netloc.rpartition("@")[2] if self.proxy else None

    @property
    def secrets(self) -> tuple[str, ...]:
        """The values to redact from error messages."""
        proxy_password = unquote(urlsplit(self.proxy or "").password or "")
        return tuple(filter(None, (self.password, self.api_key, proxy_password)))

    def _extract_credentials(self, url: str) -> None:
        nodes = [_parse_url(node.strip(), _INVALID_URL_MESSAGE) for node in url.split(",")]
        credentials = {
            (unquote(node.username or ""), unquote(node.password or "")) for node in nodes if "@" in node.netloc
        }
        if len(credentials) > 1:
            raise InputError(
                "The nodes in the engine's URL have different credentials. Use the same credentials for all."
            )
        stripped_urls = (f"{node.scheme}://{node.netloc.rpartition('@')[2]}{node.path.rstrip('/')}" for node in nodes)
        object.__setattr__(self, "url", ",".join(dict.fromkeys(stripped_urls)))
        for username, password in credentials:
            object.__setattr__(self, "username", username)
            object.__setattr__(self, "password", password or self.password)
            object.__setattr__(self, "api_key", None)
            object.__setattr__(self, "aws_region", None)


def _encode_base64(text: str) -> str:
    return b64encode(text.encode(errors="surrogateescape")).decode()


def _parse_url(url: str, error_message: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        # An "@" beyond the host means that an unencoded "/" in the password truncated the credentials.
        has_host = parts.scheme in ("http", "https") and re.fullmatch(r"[\w.:%-]+", parts.hostname or "")
        if has_host and parts.port != 0 and "@" not in parts.path and not parts.query and not parts.fragment:
            return parts
    except ValueError:
        pass  # Its text may quote the password.
    raise InputError(error_message)


def _decode_cloud_id(cloud_id: str) -> str:
    from elastic_transport.client_utils import parse_cloud_id

    try:
        address = parse_cloud_id(cloud_id).es_address
    except ValueError:
        address = None
    if address is None:
        raise InputError("ESPLUGIN_CLOUD_ID isn't a Cloud ID. Copy all of it from the deployment's page.")
    return f"https://{address[0]}:{address[1]}"
