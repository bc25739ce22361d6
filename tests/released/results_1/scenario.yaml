description: ''
duration_s: 0.2
warmup_s: 0.0
seed: 1
replications: 3
mode: paired
mobility:
  kind: street
  length_m: 80.0
  lanes_per_direction: 1
  two_way: true
  lane_width_m: 3.5
  median_m: 0.0
  speed_kmh: 50.0
  speed_spread_pct: 10.0
  speed_swing_pct: 10.0
  swing_period_s: 20.0
  mean_gap_m: 20.0
  mix: {car: 70.0, truck: 20.0, bus: 10.0}
buildings:
  kind: rows
  setback_m: 3.0
  stagger_m: 2.0
  frontage_m: 20.0
  gap_m: 3.0
  depth_m: 14.0
  height_m: 20.0
  materials: [concrete]
  layout: 0
rsus:
- {x_m: 0.0, y_m: -5.0, lon_deg: null, lat_deg: null, height_m: 5.0, azimuth_deg: 
    90.0, downtilt_deg: 0.0, reach_m: 30.0}
served: {kinds: null, antenna_above_roof_m: 0.1}
radio: {carrier_ghz: 28.0, bandwidth_mhz: 400.0, tx_power_dbm: 5.0, 
    noise_figure_db: 7.0}
rsu_antenna:
  kind: planar
  columns: 4
  rows: 1
  element: isotropic
  panels_deg: [0.0]
  half_bin_offset: true
  oversampling: 1
  levels: 3
  phase_bits: 6
vehicle_antenna:
  kind: planar
  columns: 2
  rows: 1
  element: isotropic
  panels_deg: [0.0]
  half_bin_offset: true
  oversampling: 1
  levels: 3
  phase_bits: 6
channel: {kind: ray_traced, step_ms: 20.0, max_depth: 1, diffraction: true, 
    max_paths: 25, floor_db: 40.0, search_ms: 100.0, own_body: false, ground: 
    concrete}
rate: {kind: mcs, target_error_pct: 10.0, margin_step_db: 0.5, margin_most_db: 
    10.0, table: 64qam, fixed_overhead_pct: 0.0}
cqi: {period_ms: 10.0, step_db: 1.0, low_db: -12.0, high_db: 51.0, recovery: 
    midpoint}
protocol:
  slot_us: 125.0
  airtime: per_rsu
  tdd: null
  special_symbols: [10, 2, 2]
  interference: true
  pilot_us: 8.929
  pilot_bandwidth_mhz: 28.8
  control_mbps: 10.0
  header_bits: 24
  report_delay_ms: 0.5
  report_loss_pct: 1.0
  retry_ms: 1.0
  switch_delay_ms: 1.0
  failure_reports: 2
positions: {period_ms: 100.0, delay_ms: 20.0, error_m: 1.0, heading_error_deg: 
    1.0, correlation_s: 10.0, connected_pct: 100.0, bits: 128}
traffic: {kind: poisson, queue_packets: 1000, deadline_ms: 10.0, rate_mbps: 
    300.0, packet_bits: 12000}
scheduler: {kind: round_robin, window_ms: 100.0}
association: {kind: nearest, interruption_ms: 50.0}
policies:
  exhaustive:
    kind: exhaustive
    period_ms: 20.0
    tune:
      period_ms: [20.0, 80.0]
  situational:
    kind: situational
    period_ms: 80.0
    confirm: 6
    drop_db: 2.0
    sweep_ms: 500.0
    features: geometric
    neighbours: 4
    estimator: extra_trees
    parameters: {n_estimators: 2}
    target: nearness
    learning: before
    report: 16
    learning_sweep_ms: 200.0
    training_s: 240.0
    trust_pct: 85.0
  aperiodic_rl:
    kind: aperiodic_rl
    half_widths_deg: null
    intervals_ms: null
    learner: ageing
    use_cqi: true
    paper: {beta: 0.7, learning_rate: 0.99, discount: 0.01, exploration: 0.1}
    episodes: null
  paper:
    kind: aperiodic_rl
    half_widths_deg: null
    intervals_ms: null
    learner: paper
    use_cqi: true
    paper: {beta: 0.7, learning_rate: 0.99, discount: 0.01, exploration: 0.1}
    episodes: null
  fingerprint: {kind: fingerprint, period_ms: 60.0, drop_db: 2.0, rsu_neighbours: 
      3, vehicle_neighbours: 3, loss_db: 10.0, search_gap_ms: 100.0, refresh_ms: 
      1000.0, wide_level: null, cell_m: 2.0, probes: 4}
  adaptive: {kind: adaptive, predict: true, refine: true, pace: true, search: 
      true, learn: true, training_s: 240.0}
bounds: [oracle, ideal_beam]
training:
  seed: 0
  episodes: 1
  duration_s: 2.0
  trace: null
  overrides: {}
  tuning: {replications: 2, duration_s: null, metric: throughput_mbps, goal: max}
output: {sample_ms: 100.0, trace: false, decisions: true}
metrics:
- {kind: availability, least_mbps: 50.0}
baseline: null
sweep:
  mobility.speed_kmh: [30, 60]
