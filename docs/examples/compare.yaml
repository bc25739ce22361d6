extends: urban_canyon
description: The five example protocols beside two built-in policies.
policies:
  kalman: {kind: "kalman.py:Kalman"}
  compressive: {kind: "compressive.py:Compressive"}
  sequence: {kind: "sequence.py:Sequence"}
  coordinated: {kind: "coordinated.py:Coordinated"}
  vehicle_initiated: {kind: "vehicle_initiated.py:VehicleInitiated"}
  exhaustive_broadcast: {}
  tracking: {}
