extends: paper_beamwidth_exact
description: The beamwidth paper's Table 1 at 90 km/h and 24 dBm, with its learner, ours and the optimum.
replications: 10

mobility: {start_spread_m: 50}
channel: {shadowing_db: 3, decorrelation_m: 0}  # drawn anew in each slot
# The RSU knows each position exactly, and at a constant speed one report is enough for that.
positions: {period_ms: 1000000, delay_ms: 0, error_m: 0, offset_pct: 0, heading_error_deg: 0}
training: {duration_s: 120}  # an episode is one whole trip of the four vehicles

# `netsim reproduce beamwidth` runs the paper's other three schemes too.
policies:
  random: {kind: aperiodic_rl, learner: random, intervals_ms: &seconds [1000, 2000, 3000, 4000, 5000]}
  paper_learner: {kind: aperiodic_rl, learner: paper, intervals_ms: *seconds}  # 2,000 episodes
  aperiodic_rl: {intervals_ms: *seconds, episodes: 100}
  optimal: {intervals_ms: *seconds}
