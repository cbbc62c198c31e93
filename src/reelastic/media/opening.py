"""Opens users' files, in formats that cannot name another file or an address."""

import errno
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer

from reelastic.media import late_tracks
from reelastic.spec.sources import Source

# An allow-list, so that a demuxer that a later FFmpeg gains stays out until it has been read.
# Left out on purpose are those that
# - open other files or addresses: concat, dash, hls, image2, imf, mlv, rtp, rtsp, sap, sdp, vobsub,
#   webm_dash_manifest and the devices (mov does so only with enable_drefs, which is off);
# - make pictures or audio of text: adf, bin, idf, sbg, svg_pipe, tty, xbin and xbm_pipe;
# - have no signature, and take any bytes when told to: raw PCM, rawvideo, g722 and the like;
# - hold no audio or video (subtitles, ffmetadata);
# - split one mix into several streams (iamf), or give false times (dirac).
COMMON_DEMUXERS = frozenset(
    """aac ac3 aiff amr ape apng asf au av1 avi caf dnxhd dts dv eac3 flac flv gif gxf h263 h264
    hevc ivf live_flv loas m4v matroska mlp mov mp3 mpc mpc8 mpeg mpegts mpegvideo mxf nut obu
    ogg rm truehd tta vc1 voc w64 wav wtv wv yuv4mpegpipe""".split()  # noqa: SIM905
)
STILL_DEMUXERS = frozenset(
    """alias_pix astc bmp_pipe brender_pix cri_pipe dds_pipe dpx_pipe exr_pipe fits gem_pipe
    gif_pipe hdr_pipe ico j2k_pipe jpeg_mpf jpeg_pipe jpegls_pipe jpegxl_pipe jpegxs_pipe ktx mjpeg
    msp pam_pipe pbm_pipe pcx_pipe pfm_pipe pgm_pipe pgmyuv_pipe pgx_pipe phm_pipe photocd_pipe
    pictor_pipe png_pipe ppm_pipe psd_pipe qdraw_pipe qoi_pipe rw2_pipe sgi_pipe sunrast_pipe
    tiff_pipe txd vbn_pipe webp_pipe xpm_pipe xwd_pipe""".split()  # noqa: SIM905
)
_RARE_DEMUXERS = frozenset(
    """3dostr 4xm aa aax ac4 ace acm act adp ads adx aea aix alp amrnb amrwb anm apac apc apm apv
    argo_asf argo_brp argo_cvg ast avr avs avs2 avs3 bethsoftvid bfi bfstm bink binka bit boa bonk
    brstm c93 cavsvideo cdg cdxl cine codec2 dcstr derf dfa dhav dsf dsicin dss dtshd dxa ea
    ea_cdata epaf evc film_cpk flic frm fsb fwse gdv genh gsm h261 hca hcom hnm hxvs idcin iff ifv
    ilbc ingenient ipmovie ipu ircam iss iv8 ivr jpegxl_anim jv kux kvag laf lc3 lmlm4 luodat lvf
    lxf mca mgsts mjpeg_2000 mm mmf mods moflex mpjpeg msf msnwctcp mtaf mtv musx mv mvr nc
    nistsphere nsp nsv nuv oma osq paf pdv pmp pp_bnk psxstr pva pvf qcp qoa r3d redspark rka rl2
    roq rpl rsd s337m scd sdns sdr2 sds sdx ser sga shn siff simbiosis_imx smjpeg smk smush sol sox
    spdif svag svs swf tak thp tiertexseq tmv ty usm vag vc1test vividas vivo vmd vpk vqf vvc wady
    wavarc wc3movie webp_anim wsaud wsd wsvqa wve xa xmd xmv xvag xwma yop""".split()  # noqa: SIM905
)
MEDIA_DEMUXERS = ",".join(COMMON_DEMUXERS | STILL_DEMUXERS | _RARE_DEMUXERS)
_IMAGE_DEMUXERS = (
    "apng,bmp_pipe,gif,jpeg_mpf,jpeg_pipe,mjpeg,png_pipe,tiff_pipe,webp_anim,webp_pipe"
)
# Up to this score FFmpeg itself says "misdetection possible".
_DOUBTFUL_SCORE = 25

# Above any limit that can be set sensibly, so that the limit itself can name the size.
MAX_PIXELS = 16384 * 16384


# Opening a file decodes its first frames to learn what an MP4's header says anyway.
WITHOUT_TRIAL_DECODING = {"codec_whitelist": "none"}

# A key in a container's metadata. FFmpeg takes the samples of a RIFX file for little-endian ones.
BIG_ENDIAN = "reelastic:big-endian"

Opened = AbstractContextManager[InputContainer]


class _Nameless:
    """Hides a file's name from FFmpeg, which would guess the format from it."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self._seek, self.tell = file.read, file.seek, file.tell

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._seek(offset, whence)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            return -errno.EINVAL  # a damaged file points before its start, and FFmpeg can go on


def _begins_with(file: BinaryIO, signature: bytes) -> bool:
    """Leaves the file where its demuxer had it."""
    position = file.tell()
    file.seek(0)
    head = file.read(len(signature))
    file.seek(position)
    return head == signature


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
            container_options=guards | {"protocol_whitelist": "none"} | late_tracks.options(source),
            buffer_size=256 * 1024,
        ) as container,
    ):
        late_tracks.rewind(source, container)
        if container.format.name == "wav" and _begins_with(file, b"RIFX"):
            container.metadata[BIG_ENDIAN] = "1"
        yield container


@contextmanager
def open_media(
    source: Source, demuxer: str | None = None, trial_decoding: bool = True
) -> Iterator[InputContainer]:
    shortcut = {} if trial_decoding else WITHOUT_TRIAL_DECODING
    with _open(source, demuxer, {"format_whitelist": MEDIA_DEMUXERS} | shortcut) as container:
        # JPEG never scores more before FFmpeg has seen the end of a picture.
        is_common = container.format.name.split(",")[0] in COMMON_DEMUXERS | {"jpeg_pipe", "mjpeg"}
        if not (demuxer or is_common or container.probe_score > _DOUBTFUL_SCORE):
            raise av.InvalidDataError(0, "no format is likely")
        yield container


def reopen_media(source: Source, demuxer: str, is_pcm: bool = False) -> Opened:
    """For a file that has been probed, with the demuxer that read it then."""
    if is_pcm and demuxer == "wav":  # FFmpeg would again search its first seconds for DTS
        return _open(source, demuxer, {"format_whitelist": demuxer, "max_probe_packets": "1"})
    return open_media(source, demuxer, trial_decoding=not demuxer.startswith("mov"))


def open_image(source: Source) -> Opened:
    return _open(source, None, {"format_whitelist": _IMAGE_DEMUXERS})
