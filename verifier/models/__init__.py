"""What Python, SQL and plans mean, as Z3 terms."""
