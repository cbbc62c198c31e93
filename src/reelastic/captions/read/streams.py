"""The captions inside an input: SRT, WebVTT, ASS and mov-text tracks, and closed captions.

FFmpeg's decoders go by way of ASS, which confuses text with markup and loses WebVTT's placing.
"""

import struct
from collections.abc import Callable
from itertools import groupby

from reelastic.boxes import children
from reelastic.captions.read import markup
from reelastic.captions.read.cea708 import read_cc_data
from reelastic.captions.read.collector import Collector, Parsed
from reelastic.captions.read.markup import Styled
from reelastic.captions.text import FOREVER, make_cue
from reelastic.captions.timeline import close_open_ends
from reelastic.spec.captions import (
    TX3G_ITALICS,
    TX3G_STYLE,
    TX3G_VERTICAL_PLACEMENT,
    FoundCaptions,
    TextPacket,
    TextStream,
)

_ASS = ("ass", "ssa")
_ASS_FIELDS = 9  # order, layer, style, name, three margins, effect and text
# Flags, justification, background, the text box's top, and the default style's face.
_TX3G_HEADER = struct.Struct(">I2x4xh6x6xB")


def read_stream(stream: TextStream, picture_height: int) -> Parsed:
    """Raises Unreadable if all that it has is damaged."""
    found = Collector(f"the input's stream {stream.index} ({stream.language!r})", _packet_at)
    decode = _decoder(stream, picture_height)
    cues = []
    for packet in stream.packets:
        if not packet.duration and stream.codec in _ASS:
            continue  # which is how editors hide an event
        try:
            spans, top = decode(packet)
        except (ValueError, struct.error):
            found.fault(round(packet.start * 1000), "is damaged or not Unicode")
            continue
        end = packet.start + packet.duration if packet.duration else FOREVER
        cues.append(make_cue(packet.start, end, spans, top))
    # ASS draws an outline or a shadow by repeating an event on another layer.
    for cue in dict.fromkeys(close_open_ends(cues)):
        found.add(round(cue.start * 1000), cue)
    return found.finish()


def read_closed_captions(captions: FoundCaptions, channel: int | None = None) -> Parsed:
    found = Collector("the input's closed captions", _packet_at)
    for cue in read_cc_data(captions.cc_data, channel):
        found.add(round(cue.start * 1000), cue)
    for time in captions.damaged_cc_data:
        found.fault(round(time * 1000), "is damaged")
    return found.finish()


def _packet_at(millis: int) -> str:
    return f"The packet at {millis / 1000:.3f} seconds"


def _decoder(stream: TextStream, picture_height: int) -> Callable[[TextPacket], Styled]:
    if stream.codec == "mov_text":
        return lambda packet: _timed_text(packet.data, stream.header, picture_height)
    header = stream.header.decode(errors="replace")
    if stream.codec in _ASS:
        script = markup.AssHeader.read(header)
        return lambda packet: _event(_text(packet), script)
    webvtt = markup.WebVttHeader.read(header) if stream.codec == "webvtt" else None

    def tagged(packet: TextPacket) -> Styled:
        spans, top = markup.read_tags(_text(packet), webvtt)
        return Styled(spans, top or markup.settings_say_top(packet.settings, webvtt))

    return tagged


def _text(packet: TextPacket) -> str:
    return packet.data.decode().replace("\r", "\n")


def _event(line: str, script: markup.AssHeader) -> Styled:
    fields = line.split(",", _ASS_FIELDS - 1)
    if len(fields) < _ASS_FIELDS:
        raise ValueError
    return markup.read_ass(fields[-1], fields[2].strip(), script)


def _timed_text(sample: bytes, header: bytes, picture_height: int) -> Styled:
    """A sample of 3GPP TS 26.245: the text's length, the text, and boxes that style it."""
    length = int.from_bytes(sample[:2])
    if len(sample) < 2 + length:
        raise ValueError
    data = sample[2 : 2 + length]
    text = data.decode("utf-16" if data.startswith((b"\xfe\xff", b"\xff\xfe")) else "utf-8")
    text = text.replace("\r", "\n")
    flags, box_top, face = _TX3G_HEADER.unpack_from(header.ljust(_TX3G_HEADER.size, b"\0"))
    italic = [bool(face & TX3G_ITALICS)] * len(text)
    boxes = _boxes(sample[2 + length :])
    if b"tbox" in boxes:
        box_top = int.from_bytes(boxes[b"tbox"][:2], signed=True)
    records, at = boxes.get(b"styl", b"")[2:], 0
    whole = len(records) // TX3G_STYLE.size * TX3G_STYLE.size
    for first, stop, _, face, _, _ in TX3G_STYLE.iter_unpack(records[:whole]):
        first, stop = max(first, at), min(stop, len(text))  # records may not overlap
        italic[first:stop] = [bool(face & TX3G_ITALICS)] * (stop - first)
        at = max(at, stop)
    # Without the flag, the box lies in a strip at the foot of the picture.
    top = bool(flags & TX3G_VERTICAL_PLACEMENT) and 2 * box_top < picture_height
    spans = []
    for slanted, characters in groupby(zip(text, italic, strict=True), key=lambda pair: pair[1]):
        styled = markup.read_plain("".join(character for character, _ in characters))
        spans += [(part, slanted or tagged) for part, tagged in styled.spans]
        top |= styled.top
    return Styled(spans, top)


def _boxes(data: bytes) -> dict[bytes, bytes]:
    """Padding or damage after the text costs only its styling."""
    try:
        return dict(children(data))
    except struct.error:
        return {}
