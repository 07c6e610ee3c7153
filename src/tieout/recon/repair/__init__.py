"""``--repair-sql``: the statements that would make the target match. tieout never runs them."""
