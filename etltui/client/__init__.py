"""Finds or starts the engine, and talks to it."""
