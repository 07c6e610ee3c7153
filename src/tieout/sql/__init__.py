"""SQL as text: bound values, relations, and the guard on what users write."""
