description: A street in Erlangen, with OpenStreetMap's buildings and a minute of SUMO traffic.
duration_s: 15
replications: 4  # each takes its own quarter of the minute

mobility:
  kind: fcd
  file: ../../../shared/data/erlangen/evaluate.fcd.xml.gz
  vtypes: ../../../shared/data/erlangen/vtypes.add.xml
buildings: {kind: sumo, file: ../../../shared/data/erlangen/erlangen.poly.xml, height_m: 15}
rsus:
  # Faces south across the street. The lane behind the houses is in reach, and mostly in outage.
  - {x_m: 646400, y_m: 5493709, height_m: 5, azimuth_deg: 270, reach_m: 80}
served: {kinds: [car]}
training: {trace: ../../../shared/data/erlangen/train.fcd.xml.gz}

radio: {carrier_ghz: 28, bandwidth_mhz: 400, tx_power_dbm: 15}
rsu_antenna: {columns: 16, rows: 2, element: 3gpp}
vehicle_antenna: {columns: 4, rows: 2}
positions: {error_m: 1, delay_ms: 20}

policies:
  exhaustive: {period_ms: 240}
  exhaustive_broadcast: {period_ms: 80}
  situational: {}
  aperiodic_rl: {}
