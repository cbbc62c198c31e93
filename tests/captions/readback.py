"""Reads captions back with FFmpeg and ttconv. A cue here is (start, end, text)."""

import io
import re
from fractions import Fraction
from xml.etree import ElementTree

import av
import pytest
from ttconv import model
from ttconv.imsc import reader as imsc_reader
from ttconv.scc import reader as scc_reader

from reelastic.captions.read.files import read_captions
from reelastic.captions.text import make_cue


def cues(*entries):
    """In a text here, a leading ⤒ means the top, and ⟦ and ⟧ enclose italics."""
    found = []
    for start, end, text in entries:
        parts = re.split("[⟦⟧]", text.removeprefix("⤒"))
        spans = [(part, number % 2 == 1) for number, part in enumerate(parts)]
        found.append(make_cue(Fraction(str(start)), Fraction(str(end)), spans, text[:1] == "⤒"))
    return tuple(found)


def styled(found):
    """The texts of cues, in the notation of `cues`."""
    return [
        "⤒" * cue.top + "".join(f"⟦{text}⟧" if italic else text for text, italic in cue.spans())
        for cue in found
    ]


def parse(content, language="en"):
    data = content.encode() if isinstance(content, str) else content
    return read_captions(data, language, "in", "captions")


def entries(found):
    return [(float(cue.start), float(cue.end), cue.text) for cue in found]


def read(content, language="en"):
    return entries(parse(content, language).cues)


def near(expected, within=0.001):
    return [
        (pytest.approx(start, abs=within), pytest.approx(end, abs=within), text)
        for start, end, text in expected
    ]


def by_ffmpeg(content, track=0):
    """A subtitle file, or a text track of a media file."""
    data = content.encode() if isinstance(content, str) else content
    with av.open(io.BytesIO(data)) as container:
        return [
            (float(start), float(start + packet.duration * packet.time_base), text)
            for packet in container.demux(container.streams.subtitles[track])
            if packet.size
            for start in [packet.pts * packet.time_base]
            for part in packet.decode()
            if (text := part.dialogue.decode())
        ]


def ass_by_ffmpeg(content):
    """The text of each cue with its overrides, as FFmpeg hands it to a player."""
    with av.open(
        io.BytesIO(content.encode() if isinstance(content, str) else content)
    ) as container:
        packets = (packet for packet in container.demux(subtitles=0) if packet.size)
        return [part.ass.decode().split(",", 8)[8] for p in packets for part in p.decode()]


def cea608_by_ffmpeg(pictures, field=1):
    """From each picture's time and caption data."""
    decoder = av.CodecContext.create("cc_dec", "r")
    decoder.options = {"data_field": str(field - 1), "pkt_timebase": "1/1000"}
    found = []
    for time, data in [*pictures, (0, b"")]:
        packet = av.Packet(data) if data else av.Packet()
        packet.pts, packet.time_base = round(time * 1000), Fraction(1, 1000)
        if shown := decoder.decode2(packet):
            start = shown.pts / 1e6
            for part in shown:
                rows = part.dialogue.decode().replace("\\h", " ").split("\n")
                text = "\n".join(row.strip() for row in rows).replace("\u2019", "'")
                found.append((start, start + shown.end_display_time / 1000, text))
    return found


def pictures_by_ffmpeg(path):
    """The caption data of each decoded frame, timed from the first."""
    with av.open(str(path)) as container:
        frames = [(f.time, f.side_data.get("A53_CC")) for f in container.decode(video=0)]
        return [(time - frames[0][0], bytes(data)) for time, data in frames if data]


def by_ttconv(content):
    """An SCC or DFXP file."""
    if content.startswith("Scenarist"):
        document = scc_reader.to_model(content)
    else:
        document = imsc_reader.to_model(ElementTree.parse(io.StringIO(content)))
    return [
        (float(element.get_begin() or 0), float(element.get_end()), _text(element))
        for element in document.get_body().dfs_iterator()
        if isinstance(element, model.P)
    ]


def _text(paragraph):
    return "".join(
        "\n" if isinstance(part, model.Br) else part.get_text()
        for part in paragraph.dfs_iterator()
        if isinstance(part, model.Text | model.Br)
    )
