"""Offline metrics and plots, computed on the user's own data and compared with baselines."""
