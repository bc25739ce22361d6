"""Roads, buildings, trajectories and their readers. No radio."""
