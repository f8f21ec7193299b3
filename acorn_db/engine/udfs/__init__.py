"""Decides which UDFs to translate, and inlines their translations."""
