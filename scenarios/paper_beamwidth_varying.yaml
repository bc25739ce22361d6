extends: paper_beamwidth
description: The beamwidth paper's open problem, the same road with drivers who speed up and slow down.
duration_s: 80

mobility:
  kind: highway
  length_m: 2200
  lanes_per_direction: 4
  two_way: false
  median_m: 0
  mean_gap_m: 1500
  mix: {car: 1}
  speed_kmh: 90
  speed_spread_pct: 20  # each driver's own mean is 72 to 108 km/h,
  speed_swing_pct: 40  # and the speed swings by 40% around it
  swing_period_s: 30
rsus:
  - {x_m: 0, y_m: 33, height_m: 10, azimuth_deg: -90, reach_m: 1000}  # 35 to 47 m from the lanes
positions: {period_ms: 500}
training: {duration_s: 80}

policies:
  fixed_7_2: {kind: fixed, half_width_deg: 7, interval_ms: 2000}
  paper_learner: {episodes: 500}
  aperiodic_rl: {}
  optimal: {}  # it knows each driver's future speed, which no policy can
