"""Apple ProRes through FFmpeg's own encoder. Its profile sets its bit rate."""

from reelastic.media.video.encoders.chunk_settings import ChunkSettings, Options

# What QuickTime calls each profile, in the order of FFmpeg's numbers.
TAGS = {"proxy": "apco", "lt": "apcs", "422": "apcn", "hq": "apch", "4444": "ap4h", "xq": "ap4x"}
FULL_CHROMA = ("4444", "xq")


def options(chunk: ChunkSettings) -> Options:
    spec = chunk.spec
    fields = {} if spec.field_order == "progressive" else {"flags": "+ildct"}
    return {"profile": list(TAGS).index(spec.profile or ""), **fields}
