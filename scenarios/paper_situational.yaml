description: The situational-awareness paper's street, as independent random drops.
# The paper gives the arrays, the RSU's height and the two lanes; the rest is assumed.
duration_s: 100  # 1000 drops in each replication
replications: 3

mobility:
  kind: drops
  length_m: 140
  hold_ms: 100
  mean_gap_m: 12
  mix: {car: 60, truck: 40}
  receiver_lane: 1  # the far one
  receiver_within_m: 30
buildings: {kind: rows, setback_m: 3, stagger_m: 0, frontage_m: 140, gap_m: 0}  # walls 13 m apart
rsus:
  - {x_m: 0, y_m: -5, height_m: 5, azimuth_deg: 90, reach_m: 40}
served: {kinds: [receiver]}

radio: {carrier_ghz: 28, bandwidth_mhz: 400, tx_power_dbm: 20, noise_figure_db: 7}
# Plain DFT codebooks, 64 pairs. Both arrays are perfect, and face across the street.
rsu_antenna: {columns: 4, rows: 2, half_bin_offset: false, levels: 1,
  phase_error_deg: 0, amplitude_error_db: 0}
vehicle_antenna: {columns: 4, rows: 2, half_bin_offset: false, levels: 1, panels_deg: [90],
  phase_error_deg: 0, amplitude_error_db: 0}
channel:  # each step is a new drop; as in the paper, surfaces are smooth and vehicles are metal boxes
  {step_ms: 100, search_ms: 0, max_paths: 25, vehicles: opaque, scattering: 0, extra_depth: 0}
poles: {at_corners: false}
rate: shannon
positions: {period_ms: 100, delay_ms: 0, error_m: 0, offset_pct: 0, heading_error_deg: 0}

policies:
  exhaustive: {period_ms: 100}
  situational:  # as in the paper: no pilots, the ordered features, every pair's power
    {features: ordered, estimator: forest, target: power, report: all, confirm: 0,
     period_ms: 100, training_s: 600, learning_sweep_ms: 100}
