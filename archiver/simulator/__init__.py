"""A simulated API server and node, for the demo and for the faults that a real cluster cannot stage on request."""
