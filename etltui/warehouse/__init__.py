"""The DuckDB file: connections, migrations, records and public views."""
