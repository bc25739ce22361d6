"""The physical layer: MCS tables, block errors and CQI."""
