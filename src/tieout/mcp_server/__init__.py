"""The Model Context Protocol server: eight tools over ``tieout.api``, on a connection that is the server's own."""
