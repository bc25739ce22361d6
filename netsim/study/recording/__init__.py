"""From a finished simulation to the rows of the result tables."""
