"""`Column` and Spark's functions. Each function has one definition, in the folder of its kind."""
