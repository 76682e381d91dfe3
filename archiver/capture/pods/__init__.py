"""Turns the watches of pods, owners and Events into records, and into snapshots of each pod for its followers."""
