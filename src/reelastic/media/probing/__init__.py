"""The parts of probing a file."""
