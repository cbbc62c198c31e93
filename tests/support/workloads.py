"""Cheap jobs for tests of how jobs are run, rather than of what they make."""

import json
import struct
from uuid import uuid4

from tests.support import media

RATE = 10
SIZE = (128, 96)
SHORT_SECONDS, LONG_SECONDS = 1, 20
CHUNK_SECONDS = 2  # give this to the service, and the long clip has ten chunks

VIDEO = {
    "Codec": "H.264",
    "CodecOptions": {"Profile": "main", "Level": "3", "MaxReferenceFrames": "2"},
    "KeyframesMaxDist": "20",
    "FixedGOP": "true",
    "BitRate": "64",
    "FrameRate": str(RATE),
    "MaxWidth": "auto",
    "MaxHeight": "auto",
    "SizingPolicy": "Keep",
    "PaddingPolicy": "NoPad",
    "DisplayAspectRatio": "auto",
}
AUDIO = {"Codec": "AAC", "SampleRate": "22050", "BitRate": "64", "Channels": "1"}
THUMBNAILS = {
    "Format": "png",
    "Interval": "5",
    "MaxWidth": "64",
    "MaxHeight": "48",
    "SizingPolicy": "Fit",
    "PaddingPolicy": "NoPad",
}


def preset(service, container, video=VIDEO, audio=AUDIO):
    parts = {"Video": video, "Thumbnails": video and THUMBNAILS, "Audio": audio}
    parts = {name: part for name, part in parts.items() if part}
    return service.client.create_preset(Name="tiny", Container=container, **parts)["Preset"]["Id"]


def write_silence(path, seconds, rate=8000):
    """A WAV file that costs no time or room, however long it is."""
    size = 2 * rate * seconds
    layout = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    with path.open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", 36 + size) + b"WAVEfmt " + layout)
        file.write(b"data" + struct.pack("<I", size))
        file.truncate(44 + size)


def topic(name):
    return f"arn:aws:sns:us-east-1:000000000000:{name}"


def notify(name, **others):
    """A pipeline's Notifications, with every state that is not in `others` going to `name`."""
    states = dict.fromkeys(["Progressing", "Completed", "Warning", "Error"], name) | others
    return {state: topic(each) for state, each in states.items()}


def heard(receiver, job_id):
    """The job's states and message IDs, as they came."""
    envelopes = [envelope for _, _, envelope in list(receiver.requests)]
    messages = [(json.loads(each["Message"]), each["MessageId"]) for each in envelopes]
    return [(body["state"], each_id) for body, each_id in messages if body["jobId"] == job_id]


def states(receiver, job_id):
    return [state for state, _ in heard(receiver, job_id)]


class Workload:
    """The inputs `short.mp4` and `long.mp4`, with numbered frames, and requests for them."""

    def __init__(self, service):
        self.service = service
        self.outputs = service.bucket("out")
        for name, seconds in (("short", SHORT_SECONDS), ("long", LONG_SECONDS)):
            path = service.bucket("in") / f"{name}.mp4"
            media.make_clip(path, seconds, size=SIZE, rate=RATE, sample_rate=22050, layout="mono")
        self.mp4, self.ts = preset(service, "mp4"), preset(service, "ts")

    def request(self, clip="short", prefix=None, *, hls=False, **fields):
        """Makes `a.mp4`; with `hls`, also thumbnails, and segments under the master `all.m3u8`."""
        request = {
            "Input": {"Key": f"{clip}.mp4"},
            "OutputKeyPrefix": prefix or f"{uuid4().hex}/",
            "Outputs": [{"Key": "a.mp4", "PresetId": self.mp4}],
        }
        if hls:
            segmented = {"Key": "b", "PresetId": self.ts, "SegmentDuration": "2"}
            request["Outputs"].append(segmented | {"ThumbnailPattern": "t{count}"})
            request["Playlists"] = [{"Name": "all", "Format": "HLSv3", "OutputKeys": ["b"]}]
        return request | fields

    def files(self, job):
        return sorted(path.name for path in (self.outputs / job["OutputKeyPrefix"]).glob("*"))

    def check(self, job):
        """The job is complete, with exactly its files, and each frame is there once."""
        assert job["Status"] == "Complete", job
        seconds = LONG_SECONDS if job["Input"]["Key"] == "long.mp4" else SHORT_SECONDS
        playable, others = ["a.mp4"], []
        if job["Playlists"]:
            playable.append("all.m3u8")
            others += ["b.m3u8", *(f"b{n:05}.ts" for n in range(-(-seconds // 2)))]
            others += [f"t{n + 1:05}.png" for n in range(-(-seconds // 5))]
        assert self.files(job) == sorted(playable + others)
        for name in playable:
            decoded = media.decode(self.outputs / job["OutputKeyPrefix"] / name)
            assert decoded.numbers == list(range(seconds * RATE))
