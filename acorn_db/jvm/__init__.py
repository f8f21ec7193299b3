"""Java's behaviour that Spark's results depend on: regexes, date patterns, formats, random numbers and hashes."""
