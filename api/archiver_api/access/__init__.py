"""Decides who is calling, and what they may read and change."""
