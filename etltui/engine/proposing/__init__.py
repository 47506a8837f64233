"""Proposes a task from a look at its source. Nothing here is remembered: each answer brings a fresh look."""
