"""How jobs, outputs and playlists change status. Each function returns a new value."""

import re
import uuid
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.errors import error_message, error_number
from reelastic.frontends.elastictranscoder.warnings import warning_message
from reelastic.frontends.elastictranscoder.wire.job import Job, JobOutput, Playlist
from reelastic.spec.failures import Failure, Fault, JobError, JobWarning

Part = TypeVar("Part", JobOutput, Playlist)

UNFINISHED = ("Submitted", "Progressing")

_ERROR_DETAIL = re.compile(r"([0-9]{4}) [0-9a-f-]{36}: ")


def failed(part: Part, failure: Failure) -> Part:
    detail = f"{error_number(failure)} {uuid.uuid4()}: {error_message(failure)}"
    return replace(part, status="Error", status_detail=detail)


def completed(part: Part, warnings: Iterable[JobWarning] = ()) -> Part:
    detail = " ".join(map(warning_message, warnings))
    return replace(part, status="Complete", status_detail=detail or None)


def error_code(status_detail: str | None) -> int | None:
    """None for a warning, or where there is no detail."""
    match = _ERROR_DETAIL.match(status_detail or "")
    return int(match[1]) if match else None


def start(job: Job, now_millis: int) -> Job:
    job = _change_unfinished(job, lambda part: replace(part, status="Progressing"))
    # Another machine may have accepted the job, by a clock that is ahead of ours.
    started = max(now_millis, job.timing.submit_time_millis or 0)
    return replace(job, status="Progressing", timing=replace(job.timing, start_time_millis=started))


def cancel(job: Job, now_millis: int) -> Job:
    job = _change_unfinished(job, lambda part: replace(part, status="Canceled"))
    return _ended(job, "Canceled", now_millis)


def fail(job: Job, failure: Failure, now_millis: int) -> Job:
    """Fails every output that has not ended."""
    outputs = [failed(o, failure) if o.status in UNFINISHED else o for o in job.outputs]
    return finish(replace(job, outputs=outputs), now_millis)


def finish(job: Job, now_millis: int) -> Job:
    """Ends a job whose outputs have all ended; its unfinished playlists follow their members."""
    lost = {output.key for output in job.outputs if output.status != "Complete"}

    def settled(playlist: Playlist) -> Playlist:
        if playlist.status not in UNFINISHED:
            return playlist
        if lost.intersection(playlist.output_keys):
            return failed(playlist, JobError(Fault.OUTPUT_MISSING).failure)
        return completed(playlist)

    playlists = [settled(playlist) for playlist in job.playlists]
    whole = not lost and all(playlist.status == "Complete" for playlist in playlists)
    return _ended(replace(job, playlists=playlists), "Complete" if whole else "Error", now_millis)


def _change_unfinished(job: Job, change: Callable[[Any], Any]) -> Job:
    return replace(
        job,
        outputs=[change(o) if o.status in UNFINISHED else o for o in job.outputs],
        playlists=[change(p) if p.status in UNFINISHED else p for p in job.playlists],
    )


def _ended(job: Job, status: str, now_millis: int) -> Job:
    timing = job.timing
    ended = max(now_millis, timing.start_time_millis or timing.submit_time_millis or 0)
    return replace(
        job, status=status, progress=None, timing=replace(timing, finish_time_millis=ended)
    )
