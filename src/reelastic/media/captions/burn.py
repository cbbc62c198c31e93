"""Draws captions on an output's frames, with libass."""

from collections import deque
from pathlib import Path
from tempfile import NamedTemporaryFile

import av

from reelastic.media.filters import Chain
from reelastic.spec.captions import AssScript
from reelastic.spec.facts import Size
from reelastic.spec.plan import Span
from reelastic.spec.values import loads

_SECOND = av.AVRational(1, 1)


class Burner:
    """For some frames of one encode, which must come in order."""

    def __init__(
        self, script: AssScript, home: Path, scratch: Path, span: Span, fields: int = 1
    ) -> None:
        """`home` is the script's folder, which others read. A frame has `fields` pictures."""
        self._fields = fields
        self._header, self._scratch, self._fonts = script.header, scratch, home / script.fonts
        # libass looks through all its events for each frame, so it gets only this chunk's.
        self._screens = deque(
            s for s in script.screens if s.stop > span.first and s.first < span.stop
        )
        self._chain: Chain | None = None

    @classmethod
    def load(cls, path: Path, scratch: Path, span: Span, fields: int) -> "Burner":
        return cls(loads(path.read_bytes(), AssScript), path.parent, scratch, span, fields)

    def draw(self, picture: av.VideoFrame, slot: int) -> av.VideoFrame:
        """The picture itself where nothing shows. Otherwise a copy; the picture's time is lost."""
        screens, frame = self._screens, slot // self._fields
        while screens and screens[0].stop <= frame:
            screens.popleft()
        if not screens or frame < screens[0].first:
            return picture
        picture.pts, picture.time_base = screens[0].second, _SECOND
        self._chain = self._chain or self._open(picture)
        return self._chain(picture)

    def _open(self, picture: av.VideoFrame) -> Chain:
        with NamedTemporaryFile(dir=self._scratch, suffix=".ass") as file:
            file.write("".join([self._header, *(s.events for s in self._screens)]).encode())
            file.flush()
            # Chinese and Japanese have no spaces to wrap at.
            options = {"filename": file.name, "fontsdir": str(self._fonts), "wrap_unicode": "1"}
            return Chain(picture, [("subtitles", options), f"format={picture.format.name}"])


def draws(script: AssScript, home: Path, size: Size) -> bool:
    """Whether its first frame shows anything. libass passes over a font that it cannot load."""
    black = av.VideoFrame.from_bytes(bytes(4 * size.width * size.height), size.width, size.height)
    drawn = Burner(script, home, home, Span("", 0, 1)).draw(black, 0)
    return bool(drawn.to_ndarray().any())
