"""Decision tokens, and the logging of decisions, impressions and clicks."""
