"""Keeps the logs, phases and Events of Kubernetes experiment pods after the pods are gone."""

__version__ = "0.3.0"
