"""Runs plans on Apache Spark."""
