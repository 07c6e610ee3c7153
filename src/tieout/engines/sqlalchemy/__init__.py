"""SQL Server, Oracle, Firebird and whatever else SQLAlchemy reaches, as streamed engines."""
