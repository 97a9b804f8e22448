"""AWS Signature Version 4, for Amazon OpenSearch Service domains."""

from urllib.parse import parse_qsl

from msgspec.structs import replace

from indexer.client.curl import HttpRequest
from indexer.domain.errors import EngineError, InputError
from indexer.domain.extras import require_extra

with require_extra("aws", "ESPLUGIN_AWS_REGION"):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

_SERVICE_NAME = "es"


class RequestSigner:
    """Signs for `region` with botocore's default credential chain. Raises `InputError` if that has no credentials."""

    def __init__(self, region: str) -> None:
        self._region = region
        try:
            self._credentials = Session().get_credentials()
        except (BotoCoreError, ClientError) as error:
            raise InputError(f"ESPLUGIN_AWS_REGION is {region}, but AWS credentials failed to load: {error}") from None
        if self._credentials is None:
            raise InputError(
                f"ESPLUGIN_AWS_REGION is {region}, but no AWS credentials were found. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or attach an IAM role."
            )

    def sign_request(self, request: HttpRequest) -> HttpRequest:
        """Return `request` with the signature's headers. Blocks while expiring credentials are refreshed."""
        try:
            credentials = self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError, RuntimeError) as error:  # The last is for credentials that stay expired.
            raise EngineError(f"AWS credentials failed to refresh: {error}") from None
        # botocore canonicalizes `params`, but signs a URL's query as it is, with any literal `,` or `*`.
        url, _, query = request.url.partition("?")
        aws_request = AWSRequest(request.method, url, data=request.body, params=parse_qsl(query, True))
        SigV4Auth(credentials, _SERVICE_NAME, self._region).add_auth(aws_request)
        return replace(request, headers={**request.headers, **dict(aws_request.headers.items())})
