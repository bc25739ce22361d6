"""Sources of moving vehicles: generated roads, scripted fleets and recordings."""
