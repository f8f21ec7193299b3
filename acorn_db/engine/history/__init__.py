"""Records of queries, their totals, and the event log."""
