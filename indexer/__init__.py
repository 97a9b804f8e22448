"""The indices, the models, and everything that writes them."""

import os

# These libraries read their telemetry switch once, at import, and every entry point imports this package first.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_XET_TELEMETRY_ENABLED="false")
