"""The upkeep of the catalog: its schema, its keys and rights, sealing, and removal."""
