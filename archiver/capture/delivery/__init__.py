"""Carries lines and records to the database: in order, in batches, and through the spool while it is away."""
