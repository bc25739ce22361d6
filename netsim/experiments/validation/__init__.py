"""netsim beside measurements and the statistical models that were fitted to them."""
