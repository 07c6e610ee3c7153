"""A streamed engine that another package adds."""
