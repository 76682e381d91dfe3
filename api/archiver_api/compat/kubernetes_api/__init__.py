"""Serves `/k8s`, which is as much of the Kubernetes API as kubectl and stern need to read the archive."""
