"""What happens in this process: the private DuckDB workspace, and reading data files into it."""
