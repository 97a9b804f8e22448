"""Baselines: the usual alternatives for each task, at their best settings."""
