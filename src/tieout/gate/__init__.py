"""The gate: measure each table, judge it against its baseline, and decide what is learned."""
