"""Probe, decode, filter, encode, mux and verify. The only importer of PyAV."""
