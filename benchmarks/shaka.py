"""Shaka Streamer on the same ladder, with its own FFmpeg and its default settings."""

import json
from collections.abc import Sequence
from pathlib import Path

from benchmarks.footage import shape_of
from benchmarks.peer import SEGMENT_SECONDS, Rendition


def command(
    program: str, clip: Path, renditions: Sequence[Rendition], out: Path
) -> list[str | Path]:
    source = shape_of(clip)
    assert source
    rungs = {
        f"rung{number}": {
            "max_width": rendition.shape.width,
            "max_height": rendition.shape.height,
            "bitrates": {"h264": rendition.preset["Video"]["BitRate"] + "k"},
        }
        for number, rendition in enumerate(renditions)
        if rendition.shape
    }
    # It refuses an input that is larger than every size it knows.
    largest = {"max_width": 8192, "max_height": 8192, "bitrates": {"h264": "1M"}}
    sound = {"aac": renditions[0].preset["Audio"]["BitRate"] + "k"}
    layouts = {
        name: {"max_channels": channels, "bitrates": sound}
        for name, channels in (("stereo", 2), ("surround", 8))
    }
    tracks = ["video", "audio"] if source.has_audio else ["video"]
    configs = {
        "input": {"inputs": [{"name": str(clip), "media_type": track} for track in tracks]},
        "bitrate": {
            "video_resolutions": rungs | {"source": largest},
            "audio_channel_layouts": layouts,
        },
        "pipeline": {
            "streaming_mode": "vod",
            "resolutions": list(rungs),
            "channel_layouts": ["stereo"],
            "audio_codecs": ["aac"],
            "video_codecs": ["h264"],
            "manifest_format": ["hls"],
            "segment_size": SEGMENT_SECONDS,
        },
    }
    arguments: list[str | Path] = [program, "--output", out]
    for name, config in configs.items():
        path = out.with_name(f"shaka-{name}.yaml")
        path.write_text(json.dumps(config))  # JSON is YAML
        arguments += [f"--{name}-config", path]
    return arguments
