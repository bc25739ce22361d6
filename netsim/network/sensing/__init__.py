"""Sensors, and the late feeds that bring their readings to the RSUs."""
