"""Makes small clips whose content can be checked, and decodes results.

Each frame shows its number as twelve black or white bars across its upper half. The lower half is
grey, or white during a flash; a beep sounds with each flash.
"""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

BITS = 12
BEEP_SECONDS = 0.2


def numbered_picture(number, size=(192, 108), flash=False):
    """As a grey image."""
    width, height = size
    image = np.full((height, width), 255 if flash else 100, np.uint8)
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    image[: height // 2] = bits * 255
    return image


def number_in(image):
    height, width = image.shape[:2]
    columns = ((np.arange(BITS) + 0.5) * width / BITS).astype(int)
    return sum(int(image[height // 4, x] > 128) << bit for bit, x in enumerate(columns))


def tone(frequency, seconds, sample_rate=48000, level=0.3):
    time = np.arange(round(seconds * sample_rate)) / sample_rate
    return (level * np.sin(2 * np.pi * frequency * time)).astype(np.float32)


def beeps(times, seconds, sample_rate=48000):
    sound = np.zeros(round(seconds * sample_rate), np.float32)
    for time in times:
        room = sound[round(time * sample_rate) :]
        beep = tone(1000, BEEP_SECONDS, sample_rate, 0.5)[: len(room)]
        room[: len(beep)] = beep
    return sound


def add_video(container, size=(192, 108), rate=25, codec="libx264", options=None, **settings):
    defaults = {"preset": "ultrafast", "crf": "20", "g": "25"} if codec == "libx264" else {}
    stream = container.add_stream(codec, rate=Fraction(rate), options=defaults | (options or {}))
    stream.cctx.width, stream.cctx.height = size
    stream.cctx.thread_count = 1
    for name, value in ({"pix_fmt": "yuv420p"} | settings).items():
        setattr(stream.cctx, name, value)
    return stream


def add_audio(container, codec="aac", sample_rate=48000, layout="stereo"):
    stream = container.add_stream(codec, rate=sample_rate)
    stream.cctx.layout = layout
    return stream


def encode_pictures(stream, pictures, times):
    """Packets of grey or RGB images, or of frames, shown at those times."""
    tick, packets = stream.cctx.time_base or Fraction(1) / stream.cctx.framerate, []
    for picture, time in zip(pictures, times, strict=True):
        frame = picture
        if isinstance(picture, np.ndarray):
            rgb = picture if picture.ndim == 3 else np.dstack([picture] * 3)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24").reformat(
                format=stream.cctx.pix_fmt,
                dst_colorspace="ITU709" if stream.cctx.colorspace == 1 else "ITU601",
                dst_color_range="JPEG" if stream.cctx.color_range == 2 else "MPEG",
                threads=1,
            )
        frame.pts, frame.time_base = round(Fraction(time) / tick), tick
        packets += stream.encode(frame)
    return packets + stream.encode(None)


def encode_sound(stream, channels, start=0):
    """Packets of one row of samples for each channel."""
    rate = stream.cctx.sample_rate
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels), "fltp", stream.cctx.layout)
    frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), round(start * rate)
    return stream.encode(frame) + stream.encode(None)


def mux(container, packets):
    container.mux(sorted(packets, key=lambda p: (p.dts or 0) * Fraction(p.time_base)))


def make_clip(
    path,
    seconds=2,
    *,
    size=(192, 108),
    rate=25,
    video="libx264",
    audio="aac",
    options=None,
    sample_rate=48000,
    layout="stereo",
    flashes=None,
    times=None,
    audio_start=0,
    audio_seconds=None,
    first_number=0,
    format=None,
    container_options=None,
    **video_settings,
):
    """`video` or `audio` may be None. `times` gives each frame's time, for a variable rate.

    The sound is a steady 440 Hz tone, or beeps at the times in `flashes`.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        path.open("wb") as file,
        av.open(file, "w", format=format, container_options=container_options) as container,
    ):
        picture = video and add_video(container, size, rate, video, options, **video_settings)
        sound = audio and add_audio(container, audio, sample_rate, layout)
        packets = []
        if picture:
            if times is None:
                times = [n / Fraction(rate) for n in range(round(seconds * Fraction(rate)))]
            else:
                picture.cctx.time_base = Fraction(1, 1000)
            images = (
                numbered_picture(first_number + n, size, _flashing(time, flashes))
                for n, time in enumerate(times)
            )
            packets += encode_pictures(picture, images, times)
        if sound:
            length = seconds - audio_start if audio_seconds is None else audio_seconds
            samples = tone(440, length, sample_rate)
            if flashes is not None:
                samples = beeps([time - audio_start for time in flashes], length, sample_rate)
            packets += encode_sound(sound, [samples] * sound.cctx.channels, audio_start)
        mux(container, packets)
    return path


def _flashing(time, flashes):
    return any(start - 1e-6 <= time < start + BEEP_SECONDS for start in flashes or ())


def make_image(path, size=(64, 32), colour=(255, 0, 0, 255)):
    """A PNG or JPEG of one colour."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    is_png = path.suffix == ".png"
    codec = av.CodecContext.create("png" if is_png else "mjpeg", "w")
    codec.width, codec.height = size
    codec.pix_fmt, codec.time_base = "rgba" if is_png else "yuvj420p", Fraction(1)
    frame = av.VideoFrame.from_ndarray(np.full((size[1], size[0], 4), colour, np.uint8), "rgba")
    path.write_bytes(b"".join(map(bytes, codec.encode(frame) + codec.encode(None))))
    return path


@dataclass
class Decoded:
    """All of a file's first video track and first audio track."""

    frames: list = field(default_factory=list)
    sound: np.ndarray | None = None  # one row for each channel
    sample_rate: int = 0
    sound_start: float = 0

    @property
    def size(self):
        return self.frames[0].width, self.frames[0].height

    @property
    def times(self):
        return [frame.time for frame in self.frames]

    @property
    def numbers(self):
        return [number_in(frame.to_ndarray(format="gray", threads=1)) for frame in self.frames]

    @property
    def keyframes(self):
        return [n for n, frame in enumerate(self.frames) if frame.key_frame]

    @property
    def sound_seconds(self):
        return self.sound.shape[1] / self.sample_rate

    def rgb(self, number=0):
        return self.frames[number].to_ndarray(format="rgb24", threads=1).astype(int)

    @property
    def flash_times(self):
        grey = (frame.to_ndarray(format="gray", threads=1) for frame in self.frames)
        lit = [image[len(image) * 3 // 4, image.shape[1] // 2] > 190 for image in grey]
        return [t for t, on, was in zip(self.times, lit, [False, *lit], strict=False) if on > was]

    @property
    def beep_times(self):
        loud = np.flatnonzero(np.abs(self.sound[0]) > 0.12)
        starts = loud[np.diff(loud, prepend=-self.sample_rate) > self.sample_rate // 20]
        return [self.sound_start + start / self.sample_rate for start in starts]

    def level(self, frequency, channel=0):
        """The amplitude of one tone."""
        samples = self.sound[channel]
        wave = np.exp(2j * np.pi * frequency * np.arange(len(samples)) / self.sample_rate)
        return abs(samples @ wave) * 2 / len(samples)


def decode(path, audio_track=0):
    """`path` may be an HLS playlist too."""
    result, blocks = Decoded(), []
    with av.open(str(path)) as container:
        streams = [*container.streams.video[:1], *container.streams.audio[audio_track:][:1]]
        planar = av.AudioResampler("fltp")
        for frame in container.decode(*streams):
            if isinstance(frame, av.VideoFrame):
                result.frames.append(frame)
                continue
            if not blocks:
                result.sample_rate, result.sound_start = frame.sample_rate, frame.time or 0
            blocks += [each.to_ndarray() for each in planar.resample(frame)]
    result.sound = np.concatenate(blocks, axis=1) if blocks else None
    return result
