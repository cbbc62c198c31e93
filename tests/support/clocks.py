"""Flash-and-beep recordings whose timestamps are wrong in any way that a test asks for.

The left channel beeps with each flash. The right one has a steady tone, which shows any dropout.
Muxers refuse timestamps that go back, so most formats are written right and then patched.
"""

import io
import re
from fractions import Fraction
from functools import cache

import av
import numpy as np

from tests.support.media import (
    BEEP_SECONDS,
    add_audio,
    add_video,
    beeps,
    encode_pictures,
    encode_sound,
    numbered_picture,
    tone,
)

RATE = 25
SIZE = (48, 32)
# The muxer and its options, by extension; a ".m4s" here is a whole fragmented MP4.
FORMATS = {
    "mkv": ("matroska", {"cluster_time_limit": "500", "avoid_negative_ts": "disabled"}),
    "webm": ("webm", {"cluster_time_limit": "500", "avoid_negative_ts": "disabled"}),
    "flv": ("flv", {}),
    "ts": ("mpegts", {"pes_payload_size": "0", "output_ts_offset": "50"}),
    "m4s": ("mp4", {"movflags": "frag_every_frame+delay_moov+default_base_moof"}),
    "mp4": ("mp4", {}),
}


def flashes(seconds):
    return [second + 0.4 for second in range(seconds)]


@cache
def _master(seconds, webm):
    file = io.BytesIO()
    with av.open(file, "w", format="matroska" if webm else "mp4") as container:
        reordered = {"x264-params": "bframes=2:b-adapt=0:scenecut=0"}
        options = {"g": "25", "deadline": "realtime"} if webm else reordered
        video = add_video(container, SIZE, RATE, "libvpx" if webm else "libx264", options)
        audio = add_audio(container, "libopus" if webm else "aac", 48000 if webm else 32000)
        rate = audio.cctx.sample_rate
        times = [Fraction(n, RATE) for n in range(seconds * RATE)]
        lit = [0.39 < time % 1 < 0.39 + BEEP_SECONDS for time in times]
        pictures = (numbered_picture(n, SIZE, flash) for n, flash in enumerate(lit))
        channels = [beeps(flashes(seconds), seconds, rate), tone(440, seconds, rate)]
        container.mux(encode_pictures(video, pictures, times) + encode_sound(audio, channels))
    return file.getvalue()


def recording(path, late=None, *, seconds=5, keep=None, tracks=("video", "audio"), **options):
    """`late(track, time)` gives the seconds to add to a packet's timestamps, and `keep(track,
    time)` whether it is written. `time` is its place in the order of decoding, from zero.
    """
    kind = path.suffix[1:]
    muxer, usual = FORMATS[kind]
    offsets = {track: [] for track in tracks}
    with (
        av.open(io.BytesIO(_master(seconds, kind == "webm"))) as master,
        av.open(str(path), "w", format=muxer, container_options=usual | options) as container,
    ):
        streams = [stream for stream in master.streams if stream.type in tracks]
        copies = {s.type: container.add_stream_from_template(s) for s in streams}
        packets, firsts = [], {}
        for packet in master.demux(streams):
            if not packet.size:
                continue
            track, tick = packet.stream.type, packet.time_base
            time = float((packet.dts - firsts.setdefault(track, packet.dts)) * tick) + 1e-6
            if keep and not keep(track, time):
                continue
            offsets[track].append(late(track, time) if late else 0)
            ticks = round(offsets[track][-1] / float(tick))
            if kind == "mp4":
                packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
            elif kind in ("mkv", "webm"):  # it stores only presentation times
                packet.pts += ticks + round(50 / tick) * (kind == "mkv")
                packet.dts -= round(100 / tick)
            packet.stream = copies[track]
            packets.append(packet)
        container.mux(packets)
    if late and kind in _PATCHES:
        data = bytearray(path.read_bytes())
        _PATCHES[kind](data, {track: iter(each) for track, each in offsets.items()})
        path.write_bytes(data)
    return path


def _patch_flv(data, offsets):
    at = 13
    while at < len(data):
        track = {8: "audio", 9: "video"}.get(data[at])
        if track and data[at + 12] == 1:  # a frame, and not a header
            stamp = int.from_bytes(data[at + 4 : at + 7]) + round(next(offsets[track]) * 1000)
            stamp = max(stamp, 0).to_bytes(4)
            data[at + 4 : at + 8] = stamp[1:] + stamp[:1]
        at += 15 + int.from_bytes(data[at + 1 : at + 4])


def _patch_ts(data, offsets):
    for at in range(0, len(data), 188):
        pes = at + 4 + (1 + data[at + 4] if data[at + 3] & 0x20 else 0)
        if data[at + 1] & 0x40 and data[pes : pes + 3] == b"\0\0\1":
            ticks = round(next(offsets["video" if data[pes + 3] >= 0xE0 else "audio"]) * 90000)
            for field in (pes + 9, pes + 14)[: (data[pes + 7] >> 6) - 1]:
                old = int.from_bytes(data[field : field + 5])
                stamp = (old >> 3 & 7 << 30 | old >> 2 & 0x7FFF << 15 | old >> 1 & 0x7FFF) + ticks
                new = (stamp >> 30 & 7) << 33 | (stamp >> 15 & 0x7FFF) << 17 | (stamp & 0x7FFF) << 1
                data[field : field + 5] = (old & 0xF100010001 | new).to_bytes(5)


def _patch_fragments(data, offsets):
    scales = [int.from_bytes(data[m.end() + 12 :][:4]) for m in re.finditer(b"mdhd", data)]
    for found in re.finditer(rb"tfhd....(....).{0,32}?tfdt\x01\0\0\0", bytes(data), re.DOTALL):
        number, at = int.from_bytes(found[1]) - 1, found.end()
        ticks = round(next(list(offsets.values())[number]) * scales[number])
        data[at : at + 8] = max(0, int.from_bytes(data[at : at + 8]) + ticks).to_bytes(8)


_PATCHES = {"flv": _patch_flv, "ts": _patch_ts, "m4s": _patch_fragments}


def zeroed(path, start, stop):
    """Between two shares of its bytes."""
    data = bytearray(path.read_bytes())
    first, last = round(start * len(data)), round(stop * len(data))
    data[first:last] = bytes(last - first)
    path.write_bytes(data)
    return path


def dropouts(result):
    """The times at which the steady tone is weak or breaks its phase, its two ends aside."""
    samples, rate = result.sound[1], result.sample_rate
    # Each sample of a pure tone follows from the two before it.
    step = rate // 2000
    factor = 2 * np.cos(2 * np.pi * 440 * step / rate)
    surprise = np.abs(samples[2 * step :] - factor * samples[step:-step] + samples[: -2 * step])
    size = rate // 200

    def peaks(values):
        return values[: len(surprise) // size * size].reshape(-1, size).max(axis=1)

    bad = np.flatnonzero((peaks(np.abs(samples)) < 0.2) | (peaks(surprise) > 0.1)) * size / rate
    return [float(time) for time in bad if 0.2 < time < len(samples) / rate - 0.2]
