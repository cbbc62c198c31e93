"""Opens users' files, in formats that cannot name another file or an address."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer

from reelastic.spec.sources import Source

# Playlists, manifests and scripts (concat, hls, dash, imf, sdp, image2...) are left out on purpose.
_MEDIA_DEMUXERS = (
    "aac,ac3,aiff,amr,ape,apng,asf,au,av1,avi,caf,dnxhd,dts,dv,eac3,flac,flv,gif,gxf,h263,h264,"
    "hevc,ivf,live_flv,loas,m4v,matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,mpegvideo,mxf,nut,obu,"
    "ogg,rm,truehd,tta,vc1,voc,w64,wav,wtv,wv,yuv4mpegpipe"
)
_IMAGE_DEMUXERS = "apng,bmp_pipe,gif,jpeg_pipe,mjpeg,png_pipe,tiff_pipe,webp_pipe"

# Above any limit that can be set sensibly, so that the limit itself can name the size.
MAX_PIXELS = 16384 * 16384


# Opening a file decodes its first frames to learn what an MP4's header says anyway.
WITHOUT_TRIAL_DECODING = {"codec_whitelist": "none"}

Opened = AbstractContextManager[InputContainer]


class _Nameless:
    """Hides a file's name from FFmpeg, which would guess the format from it."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


@contextmanager
def _open(source: Source, demuxer: str | None, guards: dict[str, str]) -> Iterator[InputContainer]:
    with (
        source.open() as file,
        av.open(
            _Nameless(file),
            "r",
            format=demuxer.split(",")[0] if demuxer else None,
            # A track of a transport stream may go on under another packet identifier.
            options={"max_pixels": str(MAX_PIXELS), "merge_pmt_versions": "1"},
            container_options=guards | {"protocol_whitelist": "none"},
            buffer_size=256 * 1024,
        ) as container,
    ):
        yield container


def open_media(source: Source, demuxer: str | None = None) -> Opened:
    return _open(source, demuxer, {"format_whitelist": _MEDIA_DEMUXERS})


def reopen_media(source: Source, demuxer: str) -> Opened:
    """For a file that has been probed, with the demuxer that read it then."""
    shortcut = WITHOUT_TRIAL_DECODING if demuxer.startswith("mov") else {}
    return _open(source, demuxer, {"format_whitelist": _MEDIA_DEMUXERS} | shortcut)


def open_image(source: Source) -> Opened:
    return _open(source, None, {"format_whitelist": _IMAGE_DEMUXERS})
