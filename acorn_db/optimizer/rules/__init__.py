"""Rules that run before the cache, and make equal plans look equal."""
