"""Reelastic beside FFmpeg: run `python -m benchmarks --help`."""
