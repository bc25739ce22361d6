"""Policies that choose a beamwidth and the time of the next search."""
