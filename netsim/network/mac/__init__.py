"""Airtime and data slots, as arrays and compiled kernels. Nothing here uses SimPy."""
