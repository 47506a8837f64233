"""A terminal console for running ETL into a DuckDB warehouse."""

__version__ = "0.1.0"
