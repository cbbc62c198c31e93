"""`reelastic sample`."""

from pathlib import Path
from typing import Annotated

import typer

from reelastic.media.sample import sample_video
from reelastic.refusals import invalid


def sample(path: Annotated[Path, typer.Argument(help="The MP4 file to write.")]) -> None:
    """Write a short 720p video with audio, for trying Reelastic with no video at hand."""
    if path.exists():
        raise invalid(f"{path} already exists; name a new file.")
    video = sample_video()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(video)
    print(path)
