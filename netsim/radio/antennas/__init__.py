"""Antennas, their codebooks, and the beams that policies make."""
