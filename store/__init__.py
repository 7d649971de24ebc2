"""DuckDB: schema, migrations and every line of SQL."""
