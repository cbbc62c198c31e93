"""Captions inside media files: reading them out and putting them in."""
