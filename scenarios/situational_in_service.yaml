extends: urban_canyon
description: Situational awareness that starts with no model and learns from its own sweeps.
duration_s: 30
replications: 3

policies:
  exhaustive:
  exhaustive_broadcast:
  in_service: {kind: situational, learning: in_service}
  trained: {kind: situational}  # on other seeds, before the run
bounds: [ideal_beam]
