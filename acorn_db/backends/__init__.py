"""The engines that run plans, and the files that they read."""
