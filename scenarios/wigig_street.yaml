description: One 802.11ad access point at 60 GHz on a two-lane street, where trucks block cars.
duration_s: 10
replications: 4

mobility: {kind: street, length_m: 180, speed_kmh: 50, mean_gap_m: 18, mix: {car: 70, truck: 20, bus: 10}}
buildings: {kind: rows, materials: [concrete, glass]}  # ITU-R P.2040 has no brick at 60 GHz
rsus:
  - {x_m: 0, y_m: -5, height_m: 5, azimuth_deg: 90, reach_m: 40}
served: {kinds: [car]}

# Channel 2. With the array's 15 dBi, 25 dBm make an EIRP of 40 dBm.
radio: {carrier_ghz: 60.48, bandwidth_mhz: 2160, tx_power_dbm: 25, noise_figure_db: 10}
rsu_antenna: {columns: 16, rows: 2}  # 32 sectors
vehicle_antenna: {columns: 4, rows: 2}  # 8 sectors
rate: wigig

protocol:
  pilot_us: 15.909  # for every policy, a pilot is an SSW frame and the gap after it
  pilot_bandwidth_mhz: 1760  # the chip rate
  control_mbps: 27.5  # MCS 0
  header_bits: 496  # a report then lasts as long as an SSW-Feedback frame, 18.255 µs
  report_delay_ms: 0.003  # SIFS
  switch_delay_ms: 0.003

policies:
  wigig_sls: {period_ms: 102.4}
  exhaustive: {period_ms: 204.8}
