"""Lists files and their partitions, on disk and on S3."""
