"""MPEG-2 through FFmpeg's own encoder."""

from reelastic.media.video.encoders.piece import Options, Piece, buffer_options


def options(piece: Piece) -> Options:
    spec = piece.spec
    buffer = piece.buffer()
    flags = "+cgop" if spec.field_order == "progressive" else "+cgop+ildct+ilme"
    options: Options = {
        "b": piece.average_rate(buffer),
        "g": spec.gop,
        "bf": 2,
        "mpv_flags": "+strict_gop",  # or B-frames would cut a GOP short
        "strict": "experimental",  # allows GOPs over 600 frames, and any frame rate
        "flags": flags,
        "sc_threshold": 1_000_000_000,  # closed GOPs cannot be had with scene cuts
        "a53cc": 0,  # captions are written only where the job asks for them
    }
    return options | buffer_options(buffer)
