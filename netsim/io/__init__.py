"""Reading and writing tables and XML, whatever they describe."""
