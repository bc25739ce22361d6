"""Replications, training, statistics and the result store."""
