"""H.265 through x265."""

from reelastic.media.video.encoders.chunk_settings import (
    ChunkSettings,
    Options,
    mastering_display,
    parameter_list,
    x26x_rate,
)

_CRF_OFFSET = -0.5  # from the CRF with which x264 has the same VMAF-NEG
_LARGE_CTU_SIDE = 8 * 64  # and up; threads work on rows of blocks, and need several
_EFFORTS: dict[str, tuple[str, Options]] = {
    "fast": ("ultrafast", {}),
    "balanced": (
        "superfast",
        {
            "psy-rd": 0,  # its measure of texture costs time
            "sao": 1,  # this filter and the rest win back what `superfast` loses
            "limit-sao": 1,
            "aq-mode": 2,
            "aq-strength": 0.7,
            "b-adapt": 1,
            "rc-lookahead": 20,
            "max-merge": 3,
            "subme": 2,
            "ref": 2,
            "limit-refs": 3,
        },
    ),
    "best": ("slow", {"psy-rd": 1}),
}


def options(chunk: ChunkSettings) -> Options:
    spec = chunk.spec
    preset, tuned = _EFFORTS[spec.effort]
    parameters: Options = {
        "log-level": "none",  # x265 writes to stderr by itself
        "info": 0,  # its note of the settings would differ between the headers of chunks
        "open-gop": 0,  # a segment must decode on its own
        "keyint": -1 if spec.fixed_gop else spec.gop,
        "pools": chunk.threads,
        **tuned,
    }
    if spec.effort == "balanced" and min(spec.size.width, spec.size.height) >= _LARGE_CTU_SIDE:
        parameters["ctu"] = 64  # twice the preset's; it gains the most for its time
    if spec.vmaf:
        parameters["aq-mode"] = 2  # without it, a frame cannot have a quantiser offset
    if spec.fixed_gop:
        parameters["scenecut"] = 0
    if spec.b_frames is not None:
        parameters["bframes"] = spec.b_frames
    if spec.level:
        parameters |= {"level-idc": spec.level, "high-tier": int(spec.high_tier)}
    if mastering := spec.hdr_metadata.mastering:
        parameters["master-display"] = mastering_display(mastering, 1, 1)
    if spec.hdr_metadata.light_levels:
        parameters["max-cll"] = "{},{}".format(*spec.hdr_metadata.light_levels)
    elif mastering:
        parameters["cll"] = 0
    return {
        "preset": preset,
        "forced-idr": 1,
        "a53cc": 0,  # captions are written only where the job asks for them
        "x265-params": parameter_list(parameters),
        **x26x_rate(chunk, chunk.buffer(), _CRF_OFFSET),
    }
