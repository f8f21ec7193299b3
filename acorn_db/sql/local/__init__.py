"""`createDataFrame`: frames from Python data."""
