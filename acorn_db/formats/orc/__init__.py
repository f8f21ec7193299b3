"""The parts of ORC that Arrow reads differently from Spark."""
