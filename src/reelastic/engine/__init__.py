"""A job's stages, from fetching its inputs to publishing its files."""
