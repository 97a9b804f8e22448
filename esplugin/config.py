"""Reads every `ESPLUGIN_*` environment variable. Other modules receive the values as arguments.

Each is read when it is needed, so an invalid connection setting doesn't affect a command that works only on files.
"""

import os
from pathlib import Path

import platformdirs

from indexer.client.connection import DEFAULT_TIMEOUT_SECONDS, ConnectionConfig
from indexer.domain.errors import EngineError, InputError

DEFAULT_PREFIX = "esplugin"


def load_connection_config(url: str | None = None) -> ConnectionConfig:
    """Return the connection settings. `url` overrides the configured address, and the default is the local node.

    Raise `InputError` if a setting is invalid, and `EngineError` if there is no address and no running local node.
    """
    timeout = _get_timeout_seconds()
    url, cloud_id = (url, None) if url else (_get_setting("URL"), _get_setting("CLOUD_ID"))
    if not url and not cloud_id:
        return ConnectionConfig(_get_local_node_url(), timeout=timeout)
    return ConnectionConfig(
        url=url,
        username=_get_setting("USERNAME"),
        password=_get_raw_setting("PASSWORD"),
        api_key=_get_setting("API_KEY"),
        cloud_id=cloud_id,
        ca_certs=_get_setting("CA_CERTS"),
        timeout=timeout,
        proxy=_get_setting("PROXY"),
        aws_region=_get_setting("AWS_REGION"),
    )


def is_cluster_configured() -> bool:
    """Return whether ESPLUGIN_URL or ESPLUGIN_CLOUD_ID is set."""
    return bool(_get_setting("URL") or _get_setting("CLOUD_ID"))


def get_prefix() -> str:
    """Return ESPLUGIN_PREFIX, or `DEFAULT_PREFIX`."""
    return _get_raw_setting("PREFIX") or DEFAULT_PREFIX


def get_model_directory() -> Path | None:
    """Return ESPLUGIN_MODEL, the directory of the embedding model, or None to download the default model."""
    return Path(directory) if (directory := _get_raw_setting("MODEL")) else None


def get_cache_directory() -> Path:
    """Return ESPLUGIN_CACHE, or the user's cache directory."""
    return Path(_get_raw_setting("CACHE") or platformdirs.user_cache_path("esplugin"))


def get_node_directory() -> Path:
    """Return the local node's directory, in ESPLUGIN_HOME or else in the user's data directory."""
    if home := _get_raw_setting("HOME"):
        return Path(home, "node")
    # Under root, the node runs as `nobody`, who can't access root's home directory.
    return (Path("/var/lib/esplugin") if os.geteuid() == 0 else platformdirs.user_data_path("esplugin")) / "node"


def get_service_token() -> str | None:
    """Return ESPLUGIN_TOKEN, the bearer token of the HTTP service."""
    return _get_raw_setting("TOKEN")


def get_kibana_url() -> str | None:
    """Return ESPLUGIN_KIBANA_URL."""
    return _get_setting("KIBANA_URL")


def _get_timeout_seconds() -> float:
    value = _get_setting("TIMEOUT")
    try:
        return float(value or DEFAULT_TIMEOUT_SECONDS)
    except ValueError:
        raise InputError(f"ESPLUGIN_TIMEOUT must be a positive number of seconds, got {value!r}.") from None


def _get_local_node_url() -> str:
    from esplugin.local_node.directory import NodeDirectory

    url = NodeDirectory(get_node_directory()).get_status().url
    if url is None:
        raise EngineError("No engine is running. Run `esplugin engine start`, or set ESPLUGIN_URL to your cluster.")
    return url


def _get_raw_setting(name: str) -> str | None:
    """Return the value without trimming it, since spaces may be part of a password or a path."""
    return os.environ.get(f"ESPLUGIN_{name}") or None


def _get_setting(name: str) -> str | None:
    return (_get_raw_setting(name) or "").strip() or None
