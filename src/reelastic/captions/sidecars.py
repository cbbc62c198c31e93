"""The caption files of an output: their names and their content."""

import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Literal, NamedTuple
from urllib.parse import quote

from reelastic.captions.timeline import segment
from reelastic.captions.write.cea608 import cea608_limits, scc
from reelastic.captions.write.documents import dfxp, srt, webvtt
from reelastic.captions.write.mp4 import fragment_lengths, ismt
from reelastic.spec.captions import CaptionRendition, CaptionTrack, Cue
from reelastic.spec.plan import OutputPlan
from reelastic.spec.streaming import TS_ORIGIN
from reelastic.spec.times import nearest

Layout = Literal["whole", "smooth", "hls-legacy", "hls-ts", "hls-fmp4"]

_HLS_ORIGINS = {"hls-legacy": TS_ORIGIN, "hls-ts": TS_ORIGIN, "hls-fmp4": 0}
KINDS = {  # extension and content type
    "srt": (".srt", "application/x-subrip"),
    "scc": (".scc", "text/plain"),
    "webvtt": (".vtt", "text/vtt"),
    "dfxp": (".dfxp", "application/ttml+xml"),
    "imsc": (".xml", "application/ttml+xml"),
}
# A language may come from an uploaded file, and must not choose the folder.
_NOT_IN_NAMES = re.compile(r"[/\\\x00-\x1f\x7f]|^\.|\.$")


def layout_of(output: OutputPlan) -> Layout:
    if not (output.streaming and output.streaming.hls):
        return "smooth" if output.container == "ismv" else "whole"
    if output.streaming.hls.legacy:
        return "hls-legacy"
    return "hls-fmp4" if output.container == "fmp4" else "hls-ts"


class File(NamedTuple):
    key: str
    content_type: str
    content: bytes
    role: Literal["caption", "playlist"] = "caption"


class Sidecars:
    """One track in one format. `rendition` and `warnings` are set once `files` has been read."""

    def __init__(self, track: CaptionTrack, caption_format: str, name: str) -> None:
        self._track = track
        self._format = caption_format
        self._stem = name.format(language=_NOT_IN_NAMES.sub("_", track.language))
        self._late = 0
        self.rendition: CaptionRendition | None = None

    @property
    def warnings(self) -> list[str]:
        broadcast = self._format == "scc"
        return list(cea608_limits([self._track], self._late)) if broadcast else []

    def files(self, layout: Layout, bounds: Sequence[Fraction]) -> Iterator[File]:
        """`bounds` are the starts of the output's segments, and its end."""
        extension, content_type = KINDS[self._format]
        if layout in _HLS_ORIGINS:
            keys = []
            for number, cues in enumerate(segment(self._track.cues, bounds)):
                keys.append(f"{self._stem}{number:05}{extension}")
                yield File(keys[-1], content_type, self._content(cues, _HLS_ORIGINS[layout]))
            if self._format != "webvtt":
                return
            playlist = _playlist(keys, bounds, legacy=layout == "hls-legacy")
            file = File(f"{self._stem}.m3u8", "application/x-mpegURL", playlist, "playlist")
        elif layout == "smooth":
            file = File(f"{self._stem}.ismt", "application/mp4", ismt(self._track, bounds))
        else:
            file = File(self._stem + extension, content_type, self._content(self._track.cues))
        yield file
        if layout == "smooth" or self._format == "webvtt":
            self.rendition = CaptionRendition(
                format="dfxp" if layout == "smooth" else "webvtt",
                language=self._track.language,
                label=self._track.label,
                key=file.key,
                bit_rate=math.ceil(8 * len(file.content) / bounds[-1]),
                fragments=fragment_lengths(bounds) if layout == "smooth" else (),
            )

    def _content(self, cues: Sequence[Cue], origin: int | None = None) -> bytes:
        if self._format == "scc":
            text, late = scc(cues)
            self._late += late
        elif self._format == "webvtt":
            text = webvtt(cues, origin)
        else:
            text = srt(cues) if self._format == "srt" else dfxp(cues, self._track.language)
        return text.encode()


def _playlist(keys: Sequence[str], bounds: Sequence[Fraction], legacy: bool) -> bytes:
    lengths = [end - start for start, end in pairwise(bounds)]
    lines = ["#EXTM3U", "#EXT-X-VERSION:3", "#EXT-X-MEDIA-SEQUENCE:0"]
    if legacy:
        lines.append(f"#EXT-X-TARGETDURATION:{math.ceil(max(lengths))}")
    else:  # RFC 8216, 6.2.4: all playlists have the type, or none
        target = max(1, nearest(max(lengths)))
        lines += [f"#EXT-X-TARGETDURATION:{target}", "#EXT-X-PLAYLIST-TYPE:VOD"]
    for key, length in zip(keys, lengths, strict=True):
        lines += [f"#EXTINF:{float(length):.6f},", quote(key.rpartition("/")[2])]
    return "\n".join([*lines, "#EXT-X-ENDLIST\n"]).encode()
