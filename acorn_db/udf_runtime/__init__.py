"""Calls users' Python functions. The layers above reach them through `runner.UdfRunner`."""
