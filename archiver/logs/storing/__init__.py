"""Everything that writes to the storage or deletes from it, and the checks that come first."""
