"""The fault campaign: pods with known output under random faults, each stored log compared with the node's files."""
