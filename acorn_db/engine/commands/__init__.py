"""Runs the SQL statements that are not queries: DDL, DML and SHOW."""
