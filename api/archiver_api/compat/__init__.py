"""These routes speak other programs' protocols: Submarine's, the Kubernetes API, and dashboards' links."""
