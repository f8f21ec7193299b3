"""What a scan reads, and where a write goes."""
