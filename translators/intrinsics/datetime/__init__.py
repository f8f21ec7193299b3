"""Intrinsics for dates, times and durations."""
