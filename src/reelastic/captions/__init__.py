"""Caption files and streams to cues, and back."""
