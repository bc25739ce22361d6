description: The speed benchmark's workload, with 10 served cars, 10 other vehicles and 20 buildings.
duration_s: 10

mobility: {kind: loop, length_m: 198, speed_kmh: 54, fleet: {car: 10, van: 3, truck: 7}}
buildings: {kind: rows, materials: [concrete, brick, glass]}
rsus:
  - {y_m: -5, height_m: 5, reach_m: 100}  # reaches the whole road, so 10 cars are always served
served: {kinds: [car]}

radio: {carrier_ghz: 28, bandwidth_mhz: 100, tx_power_dbm: 30, noise_figure_db: 5}
rsu_antenna: {columns: 4, rows: 2, levels: 1}
vehicle_antenna: {columns: 4, rows: 2, levels: 1}
channel: {kind: ray_traced, step_ms: 10, max_depth: 2, diffraction: true}
protocol: {tdd: DDDSU}

policies:
  exhaustive: {period_ms: 20}  # all 64 pairs for each car
bounds: []  # each is one more network, which the peers do not simulate
