"""3GPP's beam prediction in space and in time, and what it is worth in throughput."""
