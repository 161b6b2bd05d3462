"""The DuckDB database: migrate it, load it, and open it for reading."""
