"""Deciding for all links at once: the policy behind `Beams-v0`, and its default problem."""
