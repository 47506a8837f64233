"""Typed values that every layer shares. Nothing here knows DuckDB or Textual."""
