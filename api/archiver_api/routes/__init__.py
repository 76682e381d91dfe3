"""Holds the routes under /api/v1. Each parses its request, calls the layers below, and renders the answer."""
