description: Two cars in Sionna RT's street canyon. Run export_paths.py first, to make paths.csv.
duration_s: 1
mobility: {kind: table, file: tracks.csv}
rsus:
  - {x_m: 0, y_m: -6, height_m: 5, azimuth_deg: 90}
channel: {kind: path_table, file: paths.csv}
radio: {carrier_ghz: 28}
rsu_antenna: {columns: 16, rows: 2}
policies: [exhaustive, tracking]
