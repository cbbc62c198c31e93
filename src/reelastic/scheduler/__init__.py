"""Runs accepted jobs to their end, on DBOS, across crashes and machines."""
