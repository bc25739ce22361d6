description: The demo's street with its cars divided among the policies, which contend for one airtime.
extends: urban_canyon
duration_s: 10
mode: shared  # one policy's sweeps now take data time from the others' cars
replications: 8  # the division turns by one each time, so every policy gets every share twice
policies: [exhaustive, exhaustive_broadcast, situational, aperiodic_rl]
