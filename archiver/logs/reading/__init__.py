"""Turns stored blocks into the lines that a reader asked for: it selects, merges, searches, follows and renders."""
