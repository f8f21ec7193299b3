"""The parts of ORC that Arrow reads otherwise than Spark does."""
