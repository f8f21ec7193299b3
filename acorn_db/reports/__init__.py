"""What users read about their queries."""
