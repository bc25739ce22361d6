"""Beam logs: writing them from a scenario, and scoring predictors on them."""
