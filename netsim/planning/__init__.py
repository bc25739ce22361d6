"""From a map to a deployment: importing it, and the traffic that a plan is judged on."""
