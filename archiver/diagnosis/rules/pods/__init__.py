"""Judges each pod by itself: how it ended, or why it did not start."""
