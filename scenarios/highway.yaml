description: One RSU beside a six-lane motorway, where cars pass fast and lorries hide them.
duration_s: 10
replications: 4

mobility: {kind: highway, length_m: 400, speed_kmh: 110, mean_gap_m: 90, mix: {car: 75, truck: 20, bus: 5}}
rsus:
  - {x_m: 0, y_m: -17, height_m: 6, azimuth_deg: 90, reach_m: 120}  # 4 m from the hard shoulder
served: {kinds: [car]}

# With no walls to reflect from and longer links, it takes more power than the street.
radio: {carrier_ghz: 28, bandwidth_mhz: 400, tx_power_dbm: 18}
rsu_antenna: {columns: 16, rows: 2, element: 3gpp}
vehicle_antenna: {columns: 4, rows: 2}
positions: {error_m: 1, delay_ms: 20}
protocol: {tdd: DDDSU}

policies:  # with the settings that did best on other seeds
  exhaustive: {period_ms: 240}
  exhaustive_broadcast: {period_ms: 60}
  nr_ssb: {refine_period_ms: 240}
  hierarchical: {}
  tracking: {period_ms: 150, loss_db: 8}
  geometric: {probes: 3, loss_db: 8}
  fingerprint: {probes: 3}
  bandit: {period_ms: 120, loss_db: 8}
  situational: {confirm: 3, drop_db: 3}
  aperiodic_rl: {}
  adaptive: {}
