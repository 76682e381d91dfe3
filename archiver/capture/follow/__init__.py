"""Reads one attempt's log from the log API or from the node's files, and proves that nothing was missed."""
