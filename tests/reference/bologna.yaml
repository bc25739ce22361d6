description: A busy junction of Bologna's Acosta district, under its real demand, with no buildings.
duration_s: 60

mobility:
  kind: fcd
  file: ../../../shared/data/bologna/fcd.xml.gz  # fcd.csv.gz and fcd.parquet hold the same minute
  vtypes: ../../../shared/data/bologna/acosta_vtypes.add.xml
rsus:
  - {x_m: 1440, y_m: 1090, height_m: 6, azimuth_deg: 0, reach_m: 50}
served: {kinds: [car]}

radio: {carrier_ghz: 28, bandwidth_mhz: 400, tx_power_dbm: 15}
rsu_antenna: {columns: 8, rows: 2, element: 3gpp, panels_deg: [0, 120, 240]}  # sees every arm
vehicle_antenna: {columns: 4, rows: 2}

policies:
  exhaustive: {period_ms: 500}
  exhaustive_broadcast: {period_ms: 160}
