# `netsim check` tests this file, and `netsim run` runs it. Paths in it are relative to it.
description: One RSU on a two-lane street.
duration_s: 10
replications: 4  # independent repeats, which give the confidence intervals

mobility: {kind: street, speed_kmh: 50, mean_gap_m: 20, mix: {car: 80, truck: 20}}
buildings: {kind: rows}
# For your own traffic from SUMO, use this instead of both, and move the RSU onto your map:
# mobility: {kind: fcd, file: fcd.xml}
rsus:
  - {x_m: 0, y_m: -5, height_m: 5, azimuth_deg: 90, reach_m: 80}  # faces across the road
served: {kinds: [car]}  # the others only block and reflect

radio: {carrier_ghz: 28, bandwidth_mhz: 400, tx_power_dbm: 15}
rsu_antenna: {columns: 16, rows: 2, element: 3gpp}
vehicle_antenna: {columns: 4, rows: 2}
protocol: {tdd: DDDSU}  # add `control: ideal` for control that never fails
# A full buffer goes down by default. For both directions:
# traffic: [{kind: full_buffer}, {kind: poisson, direction: up, rate_mbps: 10}]

policies:
  exhaustive_broadcast: {period_ms: 80}
  tracking: {period_ms: 100}
  # mine: {kind: "mine.py:Mine"}  # from `netsim new policy mine`; naming a Python file runs it
