description: Two RSUs at a signalised crossroads, where queues of vans, trucks and buses block cars.
duration_s: 3.5
warmup_s: 0.5  # all cars join at once at the start
replications: 4  # each starts at another point of the signals' cycle

mobility: {kind: crossroads, arm_m: 120, flow_per_h: 400}
buildings: {kind: rows, frontage_m: 30, materials: [concrete, brick, glass]}
rsus:  # on opposite corners, with a panel down each of the two far arms
  - {x_m: -9.8, y_m: -9.8, height_m: 6, azimuth_deg: 45, reach_m: 135}
  - {x_m: 9.8, y_m: 9.8, height_m: 6, azimuth_deg: 225, reach_m: 135}
served: {kinds: [car]}
area: {least_mbps: 50}  # all four arms

radio: {carrier_ghz: 28, bandwidth_mhz: 400, tx_power_dbm: 23}
rsu_antenna: {columns: 8, rows: 2, element: 3gpp, panels_deg: [-45, 45]}
vehicle_antenna: {columns: 2, rows: 2, element: 3gpp, panels_deg: [0, 90, 180, 270]}
protocol: {tdd: DDDSU, interference: true}
association: a3
positions: {error_m: 1, delay_ms: 20}

policies: [exhaustive_broadcast, nr_ssb, hierarchical, tracking, geometric]
