"""What Spark does with paths and folders, whichever engine reads the bytes."""
