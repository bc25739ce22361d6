description: Four NR RSUs along a four-lane avenue serve about 50 cars, with handover and interference.
duration_s: 4
warmup_s: 0.5  # all cars join at once at the start
replications: 8

mobility: {kind: street, length_m: 420, lanes_per_direction: 2, mean_gap_m: 20.5, mix: {car: 80, truck: 12, bus: 8}}
buildings: {kind: rows, frontage_m: 30, materials: [concrete, brick, glass]}
rsus:  # 100 m apart on alternate sides, each facing across the road
  - {x_m: -150, y_m: -8.5, height_m: 6, azimuth_deg: 90, reach_m: 110}
  - {x_m: -50, y_m: 8.5, height_m: 6, azimuth_deg: -90, reach_m: 110}
  - {x_m: 50, y_m: -8.5, height_m: 6, azimuth_deg: 90, reach_m: 110}
  - {x_m: 150, y_m: 8.5, height_m: 6, azimuth_deg: -90, reach_m: 110}
served: {kinds: [car]}

radio: {carrier_ghz: 28, bandwidth_mhz: 400, tx_power_dbm: 15}
rsu_antenna: {columns: 16, rows: 2, element: 3gpp}
vehicle_antenna: {columns: 4, rows: 2}
protocol: {tdd: DDDSU, interference: true}
association: {kind: a3, offset_db: 2, hysteresis_db: 1, time_to_trigger_ms: 160, interruption_ms: 50}
positions: {error_m: 1, delay_ms: 20}

policies:  # with the settings that did best on other seeds
  exhaustive: {period_ms: 240}
  exhaustive_broadcast: {period_ms: 80}
  fixed: {level: 1, interval_ms: 160}  # the best with wide beams; level 0 is `exhaustive`
  nr_ssb: {refine_period_ms: 240, refine_beams: 6}
  hierarchical: {drop_db: 4}
  tracking: {}
  geometric: {drop_db: 4}
  fingerprint: {period_ms: 100}
  bandit: {}
  situational: {period_ms: 160, confirm: 6, training_s: 60}
  aperiodic_rl: {episodes: 6}  # 50 cars teach in fewer episodes than one RSU's dozen
  adaptive: {training_s: 60}
