"""Finds the errors in a response, and builds `EngineError`s that name the host, the cause and any known fix."""

import re
import ssl
from dataclasses import dataclass, field
from typing import Any

from indexer.domain.errors import EngineError

ServerError = dict[str, Any]
"""An error object from a response body."""

EXPENSIVE_QUERIES_SETTING = "search.allow_expensive_queries"

_FIXES_BY_STATUS = {
    401: "Check ESPLUGIN_USERNAME and ESPLUGIN_PASSWORD, or ESPLUGIN_API_KEY.",
    403: "Grant that privilege to the user or API key. `esplugin install` needs the cluster privilege `manage`.",
    407: "Check the user name and password in ESPLUGIN_PROXY.",
    413: "The request is larger than the server, or a proxy before it, accepts.",
    429: "The cluster is overloaded or short of disk. Try again when it has recovered.",
}
_FIXES_BY_REASON = {
    re.escape(EXPENSIVE_QUERIES_SETTING): f"Set the cluster setting {EXPENSIVE_QUERIES_SETTING} to true.",
    "es:ESHttp|signature we calculated|security token included|Signature expired|Credential should be scoped": (
        "Check ESPLUGIN_AWS_REGION, the AWS credentials and the domain's access policy."
    ),
}
_NOT_JSON_FIX = "That isn't the engine's JSON: check that the URL names the engine, and any proxy before it."
_MAX_EXCERPT_LENGTH = 300
_TRANSIENT_TYPES = re.compile(
    r"rejected_execution|circuit_breaking|not_acknowledged|node_(closed|disconnected|not_connected)|connect_transport"
    r"|no_shard_available|unavailable_shards|shard_not_found|illegal_index_shard_state|search_context_missing"
)
"""Error types caused by load, or by a node or shard that is starting, stopping or relocating."""


@dataclass(frozen=True)
class Endpoint:
    """A channel's destination, as error messages report it."""

    node_urls: tuple[str, ...]
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Redacted from the response text that a message quotes."""
    proxy_address: str | None = None

    @property
    def url(self) -> str:
        """The nodes' URLs, separated by commas."""
        return ",".join(self.node_urls)


def find_errors(body: Any) -> list[ServerError]:
    """Return the errors in a response `body`, including the shard failures and timeouts that a 200 may contain."""
    if not isinstance(body, dict) or "result" in body:  # The cluster removes a replica that missed a write.
        return []
    if isinstance(error := body.get("error"), dict):
        return [error]
    if items := body.get("responses") or body.get("docs"):
        return [error for item in items for error in find_errors(item)]
    if body.get("timed_out"):
        return [{"type": "timed_out", "reason": "it ran out of time"}]
    if body.get("acknowledged") is False:
        return [{"type": "not_acknowledged", "reason": "some nodes didn't confirm it in time"}]
    shards = body.get("_shards", {})
    if failures := shards.get("failures") or body.get("failures"):
        return [failure.get("cause") or failure["reason"] for failure in failures]
    is_search = "hits" in body or "count" in body  # Other totals count replicas, which may be unassigned.
    if shards.get("failed") or (is_search and shards.get("successful", 0) < shards.get("total", 0)):
        return [{"type": "unavailable_shards", "reason": f"{shards['successful']} of {shards['total']} answered"}]
    return []


def is_transient(error: ServerError) -> bool:
    """Whether a retry may succeed after `error`."""
    return any(_TRANSIENT_TYPES.search(cause.get("type", "")) for cause in _list_causes(error))


def describe_failure(error: ServerError) -> str:
    """Return the server's type and reason for `error` and for each of its causes."""
    descriptions = []
    for cause in _list_causes(error):
        text = ": ".join(str(cause[key]) for key in ("type", "reason") if cause.get(key))
        descriptions.append(f"{text} at `{cause['script_stack'][0].strip()}`" if cause.get("script_stack") else text)
    return "; caused by ".join(dict.fromkeys(descriptions))


def build_partial_result_error(endpoint: Endpoint, request_line: str, error: ServerError) -> EngineError:
    """Return the exception for a 2xx response that contains `error`."""
    reason = describe_failure(error)
    message = f"{endpoint.url} did only a part of {request_line}: {reason}. {_find_fix(reason)}"
    return EngineError(message.rstrip(), kind=_get_root_cause(error).get("type"))


def build_transport_error(endpoint: Endpoint, error: OSError, timeout: float) -> EngineError:
    """Return the exception for a request that got no response."""
    route = f"{endpoint.url} through the proxy {endpoint.proxy_address}" if endpoint.proxy_address else endpoint.url
    if isinstance(error, TimeoutError):
        return EngineError(f"{route} didn't answer within {timeout:g} s. If it is only slow, raise ESPLUGIN_TIMEOUT.")
    reason = str(error).rstrip(".")
    if not isinstance(error, ssl.SSLError):
        setting = "ESPLUGIN_PROXY" if endpoint.proxy_address else "the URL's scheme and port"
        return EngineError(f"Can't reach {route}: {reason}. Check that it is running, and {setting}.")
    if re.search("certificate problem|verif|match", reason, re.IGNORECASE):
        fix = "Use a host name that its certificate lists, and set ESPLUGIN_CA_CERTS to its authority's PEM file."
    else:
        fix = "Check that this port speaks https, and that ESPLUGIN_CA_CERTS, if set, is a PEM file."
    return EngineError(f"No secure connection to {route}: {reason}. {fix}")


def build_response_error(endpoint: Endpoint, request_line: str, status: int, body: Any) -> EngineError:
    """Return the exception for a response that has an error `status`, or a `body` that is not JSON."""
    error = next(iter(find_errors(body)), body.get("error", body)) if isinstance(body, dict) else body
    error_type, fix = None, _FIXES_BY_STATUS.get(status, "")
    if isinstance(error, dict) and "type" in error:
        error_type, reason = _get_root_cause(error).get("type"), _redact_secrets(describe_failure(error), endpoint)
    else:
        text = _redact_secrets(str(error or "no reason given"), endpoint)  # Truncation could split a secret.
        reason = " ".join(re.sub(r"<[^>]*>", " ", text).split())[:_MAX_EXCERPT_LENGTH]
        if not fix and not isinstance(body, dict):
            fix = _NOT_JSON_FIX
    if error_type == "cluster_block_exception" and status == 403:
        fix = ""  # No privilege overrides an index block.
    message = f"{endpoint.url} answered {status} to {request_line}: {reason.rstrip('.')}. {_find_fix(reason) or fix}"
    return EngineError(message.rstrip(), status, error_type)


def _find_fix(reason: str) -> str:
    return next((fix for pattern, fix in _FIXES_BY_REASON.items() if re.search(pattern, reason)), "")


def _list_causes(error: ServerError) -> list[ServerError]:
    shard_errors = [shard["reason"] for shard in error.get("failed_shards", ()) if isinstance(shard["reason"], dict)]
    return [*_unroll_chain(error), *_unroll_chain(shard_errors[0] if shard_errors else _get_root_cause(error))]


def _get_root_cause(error: ServerError) -> ServerError:
    causes: list[ServerError] = error.get("root_cause") or [error]
    return causes[0]


def _unroll_chain(error: ServerError | None) -> list[ServerError]:
    return [error, *_unroll_chain(error.get("caused_by"))] if error else []


def _redact_secrets(text: str, endpoint: Endpoint) -> str:
    """A proxy's error page, or AWS's signature error, may echo the request's headers."""
    text = re.sub(r"\b(Basic|ApiKey|Bearer) (?![a-z]+\b)[\w+/=.-]+", r"\1 ***", text)
    text = re.sub(r"(?i)(x-amz-security-token\W{1,4})[\w+/=.-]+", r"\1***", text)
    for secret in endpoint.secrets:
        text = text.replace(secret, "***")
    return text
