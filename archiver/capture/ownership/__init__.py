"""Decides which process follows which log, and starts a follower for each of this one's."""
