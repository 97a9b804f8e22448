"""A local OpenSearch node, for users who have no cluster."""
