"""Types, syntax, expressions and plans: the data that the other layers exchange."""
