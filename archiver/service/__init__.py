"""The one place that wires the parts together, and shuts them down."""
