"""Validation, defaults, status changes and the system presets. Pure."""
