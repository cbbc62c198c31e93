"""Clips with captions inside."""

from fractions import Fraction

import av

from reelastic.captions.write.cea708 import frame_captions
from reelastic.spec.captions import CaptionTrack
from tests.captions.readback import cues
from tests.support.media import add_video, encode_pictures, mux, numbered_picture

RATE = Fraction(30)
SIZE = (96, 64)
_B_FRAMES = {
    "libx264": {"preset": "veryfast", "x264-params": "bframes=3:b-adapt=0:scenecut=0"},
    "libx265": {"preset": "ultrafast", "a53cc": "1", "x265-params": "log-level=none:pools=none"},
    "mpeg2video": {"bf": "2"},
}


def cc_data(film, seconds):
    """For each frame."""
    frames = round(seconds * RATE)
    captions, _ = frame_captions([CaptionTrack("en", cues(*film))], RATE, frames)
    return [captions.busy.get(frame, captions.idle) for frame in range(frames)]


def broadcast_clip(path, frames, codec="libx264", start=0):
    """The encoder puts each frame's caption data into the stream."""
    # PyAV sets side data only by way of a decoder: this one is told it through its packets.
    carrier = av.CodecContext.create("rawvideo", "r")
    carrier.width, carrier.height, carrier.pix_fmt = *SIZE, "yuv420p"
    pictures = []
    for data in frames:
        packet = av.Packet(bytes(SIZE[0] * SIZE[1] * 3 // 2))
        kind = av.packet.packet_sidedata_type_from_literal("a53_cc")
        side_data = av.packet.PacketSideData(kind, len(data))
        side_data.update(data)
        packet.set_sidedata(side_data)
        [picture] = carrier.decode(packet)
        picture.pict_type = 0
        pictures.append(picture)
    with av.open(str(path), "w") as container:
        stream = add_video(container, SIZE, RATE, codec, _B_FRAMES[codec])
        times = [start + n / RATE for n in range(len(frames))]
        container.mux(encode_pictures(stream, pictures, times))
    return path


def subtitled_clip(path, tracks, seconds=3, codec="mov_text", header=None, title=None, times=None):
    """A track is a language, its cues and any dispositions. Text as bytes is a whole packet."""
    styled = av.CodecContext.create("subrip", "r")
    styled.open()
    with av.open(str(path), "w") as container:
        video = add_video(container, SIZE, RATE)
        packets = []
        for language, film, *flags in tracks:
            stream = container.add_stream(codec)
            stream.cctx.subtitle_header = header or styled.subtitle_header
            stream.cctx.time_base = Fraction(1, 1000)
            stream.metadata.update(language=language, title=title or f"In {language}")
            stream.disposition = sum(av.stream.Disposition[flag] for flag in flags)
            packets += [_text_packet(stream, *cue) for cue in film]
        times = times or [n / RATE for n in range(round(seconds * RATE))]
        images = (numbered_picture(number, SIZE) for number in range(len(times)))
        mux(container, encode_pictures(video, images, times) + packets)
    return path


def _text_packet(stream, start, end, text, settings=b""):
    if isinstance(text, str):
        text = text.encode()
        text = len(text).to_bytes(2) + text if stream.name == "mov_text" else text
    packet = av.Packet(text)
    if settings:
        kind = av.packet.packet_sidedata_type_from_literal("webvtt_settings")
        side_data = av.packet.PacketSideData(kind, len(settings))
        side_data.update(settings)
        packet.set_sidedata(side_data)
    packet.stream, packet.time_base = stream, Fraction(1, 1000)
    packet.pts = packet.dts = round(start * 1000)
    packet.duration = round((end - start) * 1000)
    return packet
