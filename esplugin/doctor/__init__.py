"""Self-tests that run on the user's cluster."""
