extends: urban_canyon
description: What late position reports cost situational awareness.
duration_s: 8
warmup_s: 3  # until the latest first report has arrived

sweep:
  positions.delay_ms: [20, 200, 1000, 3000]  # reports are extrapolated over their age

policies:
  exhaustive_broadcast:  # needs no positions
  situational:
  unconfirmed: {kind: situational, confirm: 0, period_ms: 20}  # trusts its prediction, as the paper does
bounds: [ideal_beam]
