"""Reports drawn from the JSON form of a result alone."""
