"""Video encoders, set up to keep a preset's promises at the least cost in time."""

from reelastic.media.video.encoders.stream import add_encoder

__all__ = ["add_encoder"]
