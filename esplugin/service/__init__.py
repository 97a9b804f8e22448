"""The HTTP service. All state is in the engine, so any number of instances can serve one cluster."""
