"""Antennas, codebooks, channels, CQI and rates. No SimPy."""
