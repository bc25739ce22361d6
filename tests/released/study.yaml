# netsim 0.1.0 wrote `results_1` and `models_1` from this file:
#   netsim run study.yaml --out results_1 --no-report   (less the CSV copies)
#   netsim train study.yaml --set sweep=null --out models_1
duration_s: 0.2
replications: 3
mobility: {kind: street, length_m: 80}
buildings: rows
rsus: [{reach_m: 30}]
radio: {tx_power_dbm: 5}
rsu_antenna: {columns: 4, rows: 1}
vehicle_antenna: {columns: 2, rows: 1}
channel: {step_ms: 20, max_depth: 1}
traffic: {kind: poisson, rate_mbps: 300, deadline_ms: 10}
training: {episodes: 1, duration_s: 2, tuning: {replications: 2}}
metrics: [availability]
output: {decisions: true}
policies:
  exhaustive: {tune: {period_ms: [20, 80]}}
  situational: {parameters: {n_estimators: 2}}
  aperiodic_rl: {}
  paper: {kind: aperiodic_rl, learner: paper}
  fingerprint: {}
  adaptive: {}
sweep: {mobility.speed_kmh: [30, 60]}
