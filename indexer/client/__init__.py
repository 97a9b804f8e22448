"""The engine client: connection settings, retries, bulk writes and searches."""
