"""Functions of CSV, JSON, XML and variants."""
