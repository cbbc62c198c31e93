"""Admission, durable steps and takeover. The only importer of DBOS."""
