"""Type aliases that several packages share."""

from typing import Any

Json = dict[str, Any]
