"""Judges pods by what the others say of them, or by their silence."""
