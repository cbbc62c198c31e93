"""Names a job's thumbnails, chooses its poster and lays out its sprite sheets."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from urllib.parse import quote

from reelastic.media.filters import Chain
from reelastic.media.images import read_image, write_image
from reelastic.media.pieces import piece_paths, verify
from reelastic.spec.encodes import StillEncode
from reelastic.spec.plan import OutputPlan, Plan, StillFiles
from reelastic.spec.result import FileRole
from reelastic.spec.sources import LocalFile
from reelastic.spec.tasks import Artifact, TaskResult

_CONTENT_TYPES = {"png": "image/png", "jpg": "image/jpeg", "vtt": "text/vtt"}
_SHEET_SIDE = 10  # in tiles


def finish_stills(
    plan: Plan, output: OutputPlan, results: Sequence[TaskResult], folder: Path
) -> list[Artifact]:
    artifacts = []
    for still in output.stills:
        spec = plan.stills[still.encode]
        paths = piece_paths(still.encode, results, folder)
        verify(len(paths), spec.count, "pictures")
        role: FileRole
        if spec.kind == "thumbnails":
            role, files = "thumbnail", [(still.key(n), path) for n, path in enumerate(paths, 1)]
        elif spec.kind == "poster":
            role, files = "poster", [(still.key(), _poster(paths))]
        elif grid := still.trick_play:
            sheets = _sheets(
                still, paths, grid.columns, grid.rows, folder / f"output-{output.index}"
            )
            role, files = "sprites", list(sheets)
        else:
            video = plan.video[output.video or ""]
            role, files = "sprites", _sprites(still, spec, paths, video.frames / video.rate, folder)
        for number, (key, path) in enumerate(files):
            time = number * spec.interval if role == "thumbnail" else None
            content_type = _CONTENT_TYPES[path.suffix[1:]]
            artifacts.append(Artifact(key, str(path.relative_to(folder)), content_type, role, time))
    return artifacts


def _poster(candidates: Sequence[Path]) -> Path:
    """The first past the opening that has about as much to see as any.

    At one quality, a JPEG's size measures its detail: black, white and blurred frames are small.
    """
    sizes = [path.stat().st_size for path in candidates]
    enough = min(sizes) + (max(sizes) - min(sizes)) * 0.6
    opening = len(candidates) // 10
    order = [*range(opening, len(candidates)), *range(opening)]
    chosen: int = next(n for n in order if sizes[n] >= enough)
    return candidates[chosen]


def _sheets(
    still: StillFiles, tiles: Sequence[Path], columns: int, rows: int, home: Path
) -> Iterator[tuple[str, Path]]:
    """For trick play. Players divide every sheet by one grid, so the last is filled up."""
    for number, first in enumerate(range(0, len(tiles), columns * rows), 1):
        path = tiles[first]
        if columns * rows > 1:
            path = home / f"{still.encode}-{columns}x{rows}-{number}.jpg"
            _write_sheet(tiles[first : first + columns * rows], columns, rows, path)
        yield still.key(number), path


def _write_sheet(tiles: Sequence[Path], columns: int, rows: int, path: Path) -> None:
    frames = [read_image(LocalFile(tile)) for tile in tiles]
    tiling = Chain(frames[0], [f"tile={columns}x{rows}"])
    [sheet] = [result for frame in (*frames, None) for result in tiling.feed(frame)]
    path.write_bytes(write_image(sheet, "jpg"))


def _sprites(
    still: StillFiles, spec: StillEncode, tiles: Sequence[Path], duration: Fraction, folder: Path
) -> list[tuple[str, Path]]:
    files, cues = [], ["WEBVTT\n"]
    width, height = spec.size.width, spec.size.height
    for number, first in enumerate(range(0, len(tiles), _SHEET_SIDE**2), 1):
        own = tiles[first : first + _SHEET_SIDE**2]
        columns = min(_SHEET_SIDE, len(own))
        path = folder / f"{still.encode}-sheet-{number}.jpg"
        _write_sheet(own, columns, -(-len(own) // columns), path)
        key = still.key(number)
        files.append((key, path))
        for place in range(len(own)):
            start = (first + place) * spec.interval
            row, column = divmod(place, columns)
            cues.append(
                f"{_timestamp(start)} --> {_timestamp(min(start + spec.interval, duration))}\n"
                f"{quote(key.rpartition('/')[2])}"
                f"#xywh={column * width},{row * height},{width},{height}\n"
            )
    index = folder / f"{still.encode}.vtt"
    index.write_text("\n".join(cues), encoding="utf-8")
    return [*files, (still.index.format(), index)]


def _timestamp(time: Fraction) -> str:
    seconds, millis = divmod(round(time * 1000), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{millis:03}"
