"""Deciding whether a cached model, score or run may be used again."""
