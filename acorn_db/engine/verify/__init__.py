"""Checks a user's rewrite of a UDF: `acorn_db.verify()`."""
