"""Searches the logs of many runs, and reads only the blocks whose filters allow a match."""
