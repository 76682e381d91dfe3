"""Holds the web viewer: its files, and the routes under `/viewer` that are its own and may change."""
