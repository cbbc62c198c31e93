"""Cues, turned into caption files and broadcast caption data."""
