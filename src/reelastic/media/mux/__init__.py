"""Joins encoded pieces into the files of an output."""
