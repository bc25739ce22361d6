"""A function for each command but `run`, `train` and `report`. They return, and the CLI prints."""
