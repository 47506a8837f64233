"""Which real thing each row is about: matching, editing and reconciling entities."""
