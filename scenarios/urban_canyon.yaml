description: One RSU on a two-lane street between tall buildings, where trucks block cars.
duration_s: 4
replications: 8

mobility: {kind: street, speed_kmh: 50, mean_gap_m: 18, mix: {car: 70, truck: 20, bus: 10}}
buildings: {kind: rows, materials: [concrete, brick, glass]}
rsus:
  - {x_m: 0, y_m: -5, height_m: 5, azimuth_deg: 90, reach_m: 80}  # faces across the road
served: {kinds: [car]}  # trucks and buses only block and reflect

# At 23 dBm nearly every slot runs at the top rate, and beams hardly matter.
radio: {carrier_ghz: 28, bandwidth_mhz: 400, tx_power_dbm: 15}
rsu_antenna: {columns: 16, rows: 2, element: 3gpp}  # 32 narrow beams
vehicle_antenna: {columns: 4, rows: 2}  # 8 narrow beams, so 256 pairs
protocol: {tdd: DDDSU}
positions: {error_m: 1, delay_ms: 20}

policies:  # with the settings that did best on other seeds
  exhaustive: {period_ms: 160}
  exhaustive_broadcast: {period_ms: 80}
  nr_ssb: {}
  situational: {period_ms: 80, confirm: 6}
  aperiodic_rl: {}
  adaptive: {}  # steers between the codebook's beams, which neither bound does
