"""Reading and writing tables, XML and timestamps, whatever they describe."""
