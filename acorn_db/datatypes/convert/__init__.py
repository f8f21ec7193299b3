"""Converts values between our storage form and Python, Arrow, pandas and pickle."""
