"""An output's audio."""

from collections.abc import Sequence

from reelastic.frontends.mediaconvert.translate.reader import (
    HONOURED,
    Job,
    Node,
    Rules,
    each,
    only,
)
from reelastic.spec.job import AudioSpec

RULES: Rules = {
    "AudioDescription": {"codecSettings": HONOURED},
    "AudioCodecSettings": {"codec": only("AAC"), "aacSettings": HONOURED},
    "AacSettings": each(HONOURED, "bitrate sampleRate codingMode"),
}


def audio_specs(descriptions: Sequence[Node], job: Job) -> tuple[AudioSpec, ...]:
    specs = []
    for node in descriptions:
        codec = node.child("codecSettings")
        codec.need("codec")
        aac = codec.child("aacSettings")
        specs.append(
            AudioSpec(
                codec="AAC",
                profile="AAC-LC",
                bit_rate=aac.need("bitrate"),
                sample_rate=aac.need("sampleRate"),
                channels=aac.choose("codingMode", {"CODING_MODE_1_0": 1, "CODING_MODE_2_0": 2}),
            )
        )
    return tuple(specs)
