description: The beamwidth paper's highway with nothing random, for which exact answers are known.
duration_s: 120  # 2 km at 60 km/h; faster vehicles leave earlier

mobility:
  kind: listed
  speed_kmh: 90
  trip_m: 2000
  vehicles: [{y_m: 35}, {y_m: 39}, {y_m: 43}, {y_m: 47}]
rsus:
  - {x_m: 1000, y_m: 0, height_m: 10, reach_m: 1010}
served: {antenna_above_roof_m: 0}  # 1.5 m

radio: {carrier_ghz: 5.9, bandwidth_mhz: 1, tx_power_dbm: 24, noise_figure_db: 0}
rsu_antenna: {kind: gaussian, half_widths_deg: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], sector_deg: 35}
vehicle_antenna: {columns: 1, rows: 1}
channel: {kind: path_loss, formula: winner_b1_far, step_ms: 10}
rate: shannon

# Only pilots cost anything, and each link has its own airtime.
cqi: {period_ms: null}
protocol:
  slot_us: 10000
  airtime: per_link
  pilot_us: 1000
  pilot_bandwidth_mhz: null
  control_mbps: null
  report_delay_ms: 0
  report_loss_pct: 0
  switch_delay_ms: 0

policies:
  fixed_7_2: {kind: fixed, half_width_deg: 7, interval_ms: 2000}
  fixed_15_1: {kind: fixed, half_width_deg: 15, interval_ms: 1000}
  fixed_5_5: {kind: fixed, half_width_deg: 5, interval_ms: 5000}
  optimal: {intervals_ms: [1000, 2000, 3000, 4000, 5000]}  # solved by dynamic programming
bounds: []
