extends: urban_canyon
description: What position error costs situational awareness.

sweep:
  positions.error_m: [0, 1, 3, 10]  # a model is trained for each

policies:
  exhaustive_broadcast:  # needs no positions
  situational:
  unconfirmed: {kind: situational, confirm: 0, period_ms: 20}  # trusts its prediction, as the paper does
bounds: [ideal_beam]
