"""Checks an installation, and gives the remedy for each finding. It changes no stored run."""
