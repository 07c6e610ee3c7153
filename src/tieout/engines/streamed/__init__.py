"""Streamed engines. One is sent only a plain SELECT, and its rows are compared or profiled in the workspace."""
