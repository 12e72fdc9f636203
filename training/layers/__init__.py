"""The parts that models are made of, one concept a file."""
