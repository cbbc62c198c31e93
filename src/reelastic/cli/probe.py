"""`reelastic probe`: what a job would find in a file."""

import contextlib
import json
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from reelastic.cli.batch import check_input
from reelastic.engine.context import JobContext
from reelastic.engine.failures import CancelToken
from reelastic.engine.sandbox import calls
from reelastic.engine.sandbox.pool import Pool
from reelastic.engine.scratch import Scratch
from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.plan.geometry import shown_size
from reelastic.refusals import ApiError
from reelastic.settings import load_settings
from reelastic.spec.facts import HLG, PQ, InputOverrides, MediaFacts
from reelastic.spec.failures import JobError
from reelastic.spec.job import JobSpec
from reelastic.spec.sources import LocalFile
from reelastic.spec.timing import judge_losses

_RANGES = {PQ: "PQ", HLG: "HLG"}


def probe(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Media files.", readable=False)
    ],
    as_json: Annotated[bool, typer.Option("--json", help="A line of JSON for each.")] = False,
) -> None:
    """Show each file's tracks, which of them a job would use, and what is wrong with it."""
    settings, failed = load_settings(), False
    with contextlib.closing(Pool(settings)) as pool:
        spec, never = JobSpec(id="probe", inputs=(), outputs=()), CancelToken(threading.Event())
        job = JobContext(spec, settings, pool, Scratch(settings), never, {})
        for path in inputs:
            try:
                found = _probed(job, path)
            except ApiError as error:
                print(f"Error: {error}", file=sys.stderr)
                failed = True
                continue
            failed |= "error" in found
            if as_json:
                print(json.dumps({"file": str(path)} | found))
            elif "error" in found:
                print(f"{path}: error {found['error']}: {found['message']}", file=sys.stderr)
            else:
                print(path, *_lines(found), sep="\n  ")
    if failed:
        raise typer.Exit(1)


def _probed(job: JobContext, path: Path) -> dict[str, Any]:
    check_input(path)
    source, seconds = LocalFile(path.resolve()), job.settings.max_input_seconds / 100
    try:
        return _described(
            job.call(seconds, calls.probe, source, InputOverrides(), job.limits, False, ())
        )
    except JobError as error:
        return {"error": error_number(error.failure), "message": error.failure.message}


def _described(facts: MediaFacts) -> dict[str, Any]:
    warnings, video = list(facts.warnings), None
    if track := facts.video:
        shown = shown_size(track, track.orientation)
        warnings += track.warnings
        video = {
            "codec": track.codec,
            "width": round(shown.width),
            "height": round(shown.height),
            "rotation": track.orientation.rotation,
            "frame_rate": round(float(track.rate), 3),
            "interlaced": track.interlaced,
            "dynamic_range": _RANGES.get(track.colour.transfer, "SDR"),
            "bit_rate": track.bit_rate,
        }
    warnings += (warning for each in facts.audio for warning in each.warnings)
    warnings += judge_losses(facts.losses, {0: float(facts.duration)})
    audio = [
        {
            "number": each.number,
            "codec": each.codec,
            "sample_rate": each.sample_rate,
            "channels": each.channels,
            "language": each.language,
            "title": each.title,
            "used": each in facts.audio,
        }
        for each in facts.audio_tracks
    ]
    return {
        "container": facts.container.partition(",")[0],
        "duration": round(float(facts.duration), 3),
        "size": facts.size,
        "timecode": facts.timecode and facts.timecode.label,
        "video": video,
        "audio": audio,
        "warnings": list(dict.fromkeys(warning.text for warning in warnings)),
    }


def _lines(found: dict[str, Any]) -> Iterator[str]:
    def joined(*parts: object) -> str:
        return ", ".join(str(part) for part in parts if part)

    timecode = found["timecode"] and f"timecode {found['timecode']}"
    size = f"{found['size'] / 1e6:.2f} MB"
    yield joined(found["container"], f"{found['duration']:g} s", size, timecode)
    if video := found["video"]:
        yield "video: " + joined(
            video["codec"],
            f"{video['width']}x{video['height']}",
            video["rotation"] and f"stored turned by {video['rotation']}°",
            f"{video['frame_rate']:g} fps",
            video["interlaced"] and "interlaced",
            video["dynamic_range"],
            f"{video['bit_rate'] // 1000} kbit/s",
        )
    for audio in found["audio"]:
        yield f"audio {audio['number']}: " + joined(
            audio["codec"],
            f"{audio['sample_rate']} Hz",
            f"{audio['channels']} ch",
            audio["language"] and ascii(audio["language"]).strip("'"),
            audio["title"] and repr(audio["title"]),  # a file's text must not drive the terminal
            not audio["used"] and "not used by default",
        )
    yield from (f"warning: {text}" for text in found["warnings"])
