"""Files as a source: listing, partitions, versions and locks, on disk and on S3."""
