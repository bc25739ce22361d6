"""The SimPy processes, and the contract between them and a policy."""
