"""Pooling replications, with intervals, ranks and paired tests."""
