"""A client for Kibana's saved objects import API."""

from contextlib import closing
from secrets import token_hex
from typing import Any
from urllib.parse import quote

from esplugin.config import load_connection_config
from indexer.client import error_handling
from indexer.client.channels import DirectChannel
from indexer.client.connection import ConnectionConfig
from indexer.domain.errors import EngineError, InputError
from indexer.domain.types import Json

IMPORT_PATH = "/api/saved_objects/_import"


def import_saved_objects(url: str, ndjson: bytes, dashboard_id: str) -> str:
    """Import `ndjson` with the credentials in `url`, or else the cluster's, and return the dashboard's URL.

    Raise `InputError` for an invalid `url`, and `EngineError` if Kibana is unreachable or rejects an object.
    """
    connection = _load_connection(url)
    base_url = connection.nodes[0]
    # Kibana checks the file's extension, and rejects any write without `kbn-xsrf`.
    body, content_type = _encode_multipart(ndjson)
    headers = {"content-type": content_type, "accept": "application/json", "kbn-xsrf": "true"}
    with closing(DirectChannel(connection)) as channel:
        try:
            status, response = channel.send("POST", f"{IMPORT_PATH}?overwrite=true", body, headers, connection.timeout)
        except OSError as error:
            raise error_handling.build_transport_error(channel.endpoint, error, connection.timeout) from error
    result = _parse_response(channel.endpoint, status, response)
    # An id that another space already has is replaced by a new one.
    destination_ids = {imported["id"]: imported.get("destinationId") for imported in result.get("successResults", ())}
    return f"{base_url}/app/dashboards#/view/{quote(destination_ids.get(dashboard_id) or dashboard_id)}"


def _encode_multipart(ndjson: bytes) -> tuple[bytes, str]:
    boundary = token_hex(16)
    preamble = (
        f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="esplugin.ndjson"\r\n'
        "Content-Type: application/x-ndjson\r\n\r\n"
    )
    return preamble.encode() + ndjson + f"\r\n--{boundary}--\r\n".encode(), f"multipart/form-data; boundary={boundary}"


def _load_connection(url: str) -> ConnectionConfig:
    try:
        is_base_url = len(ConnectionConfig(url).nodes) == 1 and "/app/" not in f"{url}/"
    except InputError:
        is_base_url = False
    if not is_base_url:
        raise InputError("Kibana's URL must look like https://host:5601, or https://host:5601/s/SPACE for a space.")
    return load_connection_config(url)


def _parse_response(endpoint: error_handling.Endpoint, status: int, response: Any) -> Json:
    base_url = endpoint.url
    match status, response:
        case 200, {"success": True}:
            return dict(response)
        case 200, {"errors": [*errors]}:
            reasons = "; ".join(
                f"{failure['type']} {failure['id']}: {failure['error'].get('message', failure['error']['type'])}"
                for failure in errors
            )
            raise EngineError(f"Kibana at {base_url} didn't import everything. {reasons}.")
        case 403, _:
            advice = "The user or API key needs the Kibana privilege Saved Objects Management in this space."
        case 401, _:
            raise error_handling.build_response_error(endpoint, f"POST {IMPORT_PATH}", status, "Unauthorized")
        case _, {"statusCode": int(), "message": str(message)} if status != 404:
            raise error_handling.build_response_error(endpoint, f"POST {IMPORT_PATH}", status, {"error": message})
        case _:
            advice = "Check that the URL names Kibana and not the engine, with its base path and space if it has them."
    raise EngineError(f"{base_url} answered {status} to POST {IMPORT_PATH}. {advice}", status)
