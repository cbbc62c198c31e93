"""Caption files and broadcast caption data, turned into cues."""
