"""``--schema-diff``: what the two catalogs declare."""
