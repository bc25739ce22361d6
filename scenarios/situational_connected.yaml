extends: urban_canyon
description: What situational awareness is worth when only some vehicles report their positions.

sweep:
  positions.connected_pct: [100, 75, 50, 25]  # the others are searched for, and unseen as blockers

policies:
  exhaustive_broadcast:  # needs no positions
  situational:
  unconfirmed: {kind: situational, confirm: 0, period_ms: 20}  # trusts its prediction, as the paper does
bounds: [ideal_beam]
