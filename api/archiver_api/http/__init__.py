"""Holds what all routes share: errors, streamed replies, and the limits on requests and readers."""
