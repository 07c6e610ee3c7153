"""Reads a dbt project's files: its artifacts and its profile. dbt itself is never imported."""
