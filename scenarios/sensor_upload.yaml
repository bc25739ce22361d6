# TS 22.186's sensor sharing, R.5.4-004: 25 Mbit/s, with 99.99% of packets within 10 ms.
extends: urban_canyon
description: "Cars upload sensor data: which policy delivers 99.99% of 25 Mbit/s within 10 ms?"

# DDDSU leaves the uplink 16 symbols of 70, so the street is quieter and the cell smaller.
mobility: {mean_gap_m: 30}
rsus:
  - {x_m: 0, y_m: -5, height_m: 5, azimuth_deg: 90, reach_m: 50}
# Four roof panels, after TR 37.885: 32 narrow beams of up to 17 dBi, so 40 dBm EIRP of the 43 allowed.
vehicle_antenna: {columns: 4, rows: 2, element: 3gpp, panels_deg: [0, 90, 180, 270]}
traffic:
  - {kind: constant_rate, direction: up, rate_mbps: 25, deadline_ms: 10}
ranking: {metric: uplink_deadline_miss_pct, target: 0.01}

policies: [exhaustive, exhaustive_broadcast, nr_ssb, tracking, geometric]
