"""Sources of buildings: generated rows and maps."""
