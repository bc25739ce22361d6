extends: urban_canyon
description: What a camera or a radar at the RSU is worth when trucks and buses report nothing.
duration_s: 10

positions: {silent_kinds: [truck, bus]}
sensors:
  camera: {}  # sees the whole street in front of the RSU
  radar: {}

policies:
  reports: {kind: situational, warn_ms: 500}  # knows only the cars
  camera: {kind: situational, sensors: [camera]}
  radar: {kind: situational, sensors: [radar]}
  # These trust their predictions, and confirm none with pilots.
  reports_unconfirmed: {kind: situational, confirm: 0, period_ms: 20}
  camera_unconfirmed: {kind: situational, confirm: 0, period_ms: 20, sensors: [camera]}
bounds: [ideal_beam]
baseline: reports
