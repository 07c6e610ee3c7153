"""Trino, through its makers' client."""
