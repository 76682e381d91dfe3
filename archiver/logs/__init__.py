"""Log text: its stored format, and how it is sealed and read."""
