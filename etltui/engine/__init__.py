"""The one process per workspace that owns the warehouse."""
