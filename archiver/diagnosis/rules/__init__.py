"""Holds the rules of diagnosis, as pure functions of a `Case`. docs/diagnosis.md states them in words."""
