"""The limits of H.264's levels. A preset beyond them is created, with a warning."""

from typing import NamedTuple

from reelastic.frontends.elastictranscoder.rules.problems import Problems
from reelastic.frontends.elastictranscoder.rules.sizes import stated_size
from reelastic.frontends.elastictranscoder.wire.preset import Preset, VideoParameters
from reelastic.spec.times import parse_rate


class Level(NamedTuple):
    kbps: int  # of the baseline and main profiles; high allows a quarter more
    pixels: int
    pixels_per_second: int
    buffer_macroblocks: int


# As the original's guide gives them, which differs from the standard at 2.2 and 3.
LEVELS = {
    "1": Level(64, 25_344, 380_160, 396),
    "1b": Level(128, 25_344, 380_160, 396),
    "1.1": Level(192, 101_376, 768_000, 900),
    "1.2": Level(384, 101_376, 1_536_000, 2376),
    "1.3": Level(768, 101_376, 3_041_280, 2376),
    "2": Level(2000, 101_376, 3_041_280, 2376),
    "2.1": Level(4000, 202_752, 5_068_800, 4752),
    "2.2": Level(4000, 404_720, 5_184_000, 8100),
    "3": Level(10_000, 404_720, 10_368_000, 8100),
    "3.1": Level(14_000, 921_600, 27_648_000, 18_000),
    "3.2": Level(20_000, 1_310_720, 55_296_000, 20_480),
    "4": Level(20_000, 2_097_152, 62_914_560, 32_768),
    "4.1": Level(50_000, 2_097_152, 62_914_560, 32_768),
}


def level_warning(preset: Preset) -> str:
    """Empty where the preset keeps to its level."""
    video = preset.video
    if not (video and video.codec == "H.264" and video.codec_options):
        return ""
    excesses = "; ".join(_excesses(video, video.codec_options))
    if not excesses:
        return ""
    return (
        f"The preset exceeds H.264 level {video.codec_options['Level']}, so some players may "
        f"refuse its outputs: {excesses}."
    )


def _excesses(video: VideoParameters, options: dict[str, str]) -> Problems:
    level = LEVELS[options["Level"]]
    most_kbps = level.kbps * 5 // 4 if options["Profile"] == "high" else level.kbps
    for field, kbps in (("BitRate", video.bit_rate), ("MaxBitRate", options.get("MaxBitRate"))):
        if kbps and kbps != "auto" and int(kbps) > most_kbps:
            yield f"{field} {kbps} is above {most_kbps} kbit/s"

    width, height = stated_size(video)
    if not (width and height):
        return
    pixels, size = width * height, f"{width}x{height}"
    if pixels > level.pixels:
        yield f"{size} is more than {level.pixels} pixels"
    rate = video.max_frame_rate or video.frame_rate
    if rate and rate != "auto" and parse_rate(rate) * pixels > level.pixels_per_second:
        yield f"the frame rate {rate} is above {level.pixels_per_second / pixels:.4g} at {size}"
    references = level.buffer_macroblocks * 256 // pixels
    if int(options["MaxReferenceFrames"]) > references:
        yield f"MaxReferenceFrames {options['MaxReferenceFrames']} is above {references} at {size}"
