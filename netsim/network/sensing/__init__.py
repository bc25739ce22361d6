"""What sensors tell the RSUs, as late feeds that cost airtime."""
