"""What manifests say of a track, read from the decoder configuration that it really has."""

from reelastic.media.mux.feeds import Feed
from reelastic.spec.encodes import AudioEncode, VideoEncode

_START_CODE = b"\0\0\0\1"
_AAC_EXTENSIONS: dict[str | None, int] = {"HE-AAC": 5, "HE-AACv2": 29}
# The most luma samples in a picture and in a second.
_VP9_LEVELS = {
    10: (36_864, 829_440), 11: (73_728, 2_764_800), 20: (122_880, 4_608_000),
    21: (245_760, 9_216_000), 30: (552_960, 20_736_000), 31: (983_040, 36_864_000),
    40: (2_228_224, 83_558_400), 41: (2_228_224, 160_432_128), 50: (8_912_896, 311_951_360),
    51: (8_912_896, 588_251_136), 52: (8_912_896, 1_176_502_272), 61: (35_651_584, 2_353_004_544),
}  # fmt: skip
_FIXED = {"mp3": "mp4a.40.34", "opus": "opus", "flac": "fLaC", "ac3": "ac-3", "eac3": "ec-3"}


def codec_string(feed: Feed[VideoEncode | AudioEncode]) -> str:
    """As in RFC 6381, and empty for a codec that no manifest lists."""
    config = feed.extradata
    match feed.encode.codec:
        case "H.264":
            return f"avc1.{config[1:4].hex()}"
        case "H.265":
            return _hevc(config)
        case "vp9" if isinstance(feed.encode, VideoEncode):
            return _vp9(feed.encode)
        case "av1":
            return _av1(config)
        case "AAC":  # HE-AAC's configuration starts like that of its AAC-LC core
            return f"mp4a.40.{_AAC_EXTENSIONS.get(feed.encode.profile, config[0] >> 3)}"
    return _FIXED.get(feed.encode.codec, "")


def decoder_setup(feed: Feed[VideoEncode | AudioEncode]) -> bytes:
    """For H.264 the parameter sets with start codes; for the others, their configuration."""
    if feed.encode.codec != "H.264":
        return feed.extradata
    config, position, setup = feed.extradata, 5, b""
    for count_mask in (0x1F, 0xFF):  # sequence sets, then picture sets
        count = config[position] & count_mask
        position += 1
        for _ in range(count):
            end = position + 2 + int.from_bytes(config[position : position + 2])
            setup += _START_CODE + config[position + 2 : end]
            position = end
    return setup


def _hevc(config: bytes) -> str:
    """ISO/IEC 14496-15, annex E."""
    space = ("", "A", "B", "C")[config[1] >> 6]
    compatibility = int(f"{int.from_bytes(config[2:6]):032b}"[::-1], 2)
    tier = "H" if config[1] & 0x20 else "L"
    constraints = "".join(f".{byte:02X}" for byte in config[6:12].rstrip(b"\0"))
    return f"hvc1.{space}{config[1] & 0x1F}.{compatibility:X}.{tier}{config[12]}{constraints}"


def _vp9(encode: VideoEncode) -> str:
    """It has no configuration to read, so the level is the lowest that the stream fits."""
    area = encode.size.width * encode.size.height
    fitting = (
        n for n, (most, rate) in _VP9_LEVELS.items() if area <= most and area * encode.rate <= rate
    )
    deep = "10" in encode.pixel_format
    return f"vp09.{'02' if deep else '00'}.{next(fitting, 62)}.{'10' if deep else '08'}"


def _av1(config: bytes) -> str:
    tier = "H" if config[2] & 0x80 else "M"
    depth = 12 if config[2] & 0x20 else 10 if config[2] & 0x40 else 8
    return f"av01.{config[1] >> 5}.{config[1] & 0x1F:02}{tier}.{depth:02}"
