import pytest

from tests.support.jobs import Jobs
from tests.support.presets import WEB


class Transcoder(Jobs):
    def __init__(self, folder, **settings):
        super().__init__(folder, **settings)
        self._count = 0

    def convert(self, clips, preset=None, *, inputs=None, key="out.mp4", metadata=None, **output):
        """The path of one output. `inputs` holds further fields, for all or for each."""
        clips = clips if isinstance(clips, list) else [clips]
        inputs = inputs if isinstance(inputs, list) else [inputs or {}] * len(clips)
        self._count += 1
        self.job = self.complete(
            Inputs=[{"Key": self.add(c)} | fields for c, fields in zip(clips, inputs, strict=True)],
            Output={"Key": key, "PresetId": preset or self.following()} | output,
            OutputKeyPrefix=f"{self._count}/",
            UserMetadata=metadata,
        )
        return self.outputs / str(self._count) / key

    def following(self, **video):
        """An MP4 preset that keeps the input's frame rate."""
        return self.preset(WEB, Video={"FrameRate": "auto", "MaxFrameRate": "60"} | video)


@pytest.fixture
def transcoder(tmp_path):
    return Transcoder(tmp_path)


@pytest.fixture
def chunking(tmp_path):
    """Cuts even short clips into chunks."""
    return Transcoder(tmp_path / "chunking", chunk_seconds=1)
