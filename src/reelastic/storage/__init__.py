"""Buckets, file encryption and key services."""
