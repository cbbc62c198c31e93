"""Parts of CreateJob requests, for small and quick jobs."""

GENERIC = "1351620000001-000061"
HLS = "1351620000001-200050"
MP3 = "1351620000001-300040"
CLIP = {"Key": "clip.mp4"}
FRAMES = list(range(75))
SOUND = {"Key": "a.mp3", "PresetId": MP3}
OVERWRITE = {"reelastic:overwrite": "true"}

_PICTURE = {"FrameRate": "25", "KeyframesMaxDist": "25"}


def video(jobs, key="a.mp4", **fields):
    preset = jobs.preset(GENERIC, Video=_PICTURE, Thumbnails={"Interval": "1"})
    return {"Key": key, "PresetId": preset, **fields}


def segmented(jobs, key="a", **fields):
    preset = jobs.preset(HLS, Video=_PICTURE, Thumbnails={"Interval": "1"})
    return {"Key": key, "PresetId": preset, "SegmentDuration": "1", **fields}


def playlist(*keys, **fields):
    return {"Name": "all", "Format": "HLSv3", "OutputKeys": list(keys), **fields}


def codes(job):
    """Of the outputs, then the playlists; None where there is no error."""
    parts = job.outputs + job.playlists
    return [int(part.status_detail[:4]) if part.status == "Error" else None for part in parts]


def encode_all(jobs, prepared):
    return [jobs.engine.encode(prepared, index) for index in range(len(prepared.weights))]


class Superseded(BaseException):
    pass


class Watching:
    """Reservations that last across runs, and call `before_write` as the fence."""

    def __init__(self, before_write=lambda: None):
        self.fence = before_write
        self.reserved = frozenset()

    def reserve(self, names):
        earlier, self.reserved = self.reserved, self.reserved | set(names)
        return earlier


def ready_to_finish(jobs, **fields):
    prepared = jobs.engine.prepare(jobs.spec(Input=CLIP, **fields))
    return prepared, encode_all(jobs, prepared)
