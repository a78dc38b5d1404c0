"""Rows from and to PostgreSQL and SQLite, through ADBC."""
