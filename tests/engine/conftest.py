import pytest

from tests.support.jobs import Jobs
from tests.support.media import make_clip


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """75 numbered frames, with sound."""
    return make_clip(tmp_path_factory.mktemp("clips") / "clip.mp4", 3)


@pytest.fixture
def jobs(tmp_path, clip):
    """Its input is clip.mp4, and each second of that is a chunk."""
    made = Jobs(tmp_path, chunk_seconds=1)
    made.add(clip)
    return made
