"""The control plane: messages, beam sweeps and CQI reports."""
