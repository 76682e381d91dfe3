"""Plain records and pure rules. Nothing here reads or writes anything."""
