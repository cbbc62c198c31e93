"""The notifications that a job's change of status sends."""

from collections.abc import Mapping
from uuid import NAMESPACE_URL, uuid5

from reelastic.frontends.elastictranscoder.wire.job import Job, JobInput, JobOutput, Playlist
from reelastic.notify.message import Notification, render, timestamp

_STATES = {"Progressing": "PROGRESSING", "Complete": "COMPLETED", "Error": "ERROR"}
_SUBJECTS = {
    "PROGRESSING": "Amazon Elastic Transcoder has scheduled job {} for transcoding.",
    "COMPLETED": "Amazon Elastic Transcoder has finished transcoding job {}.",
    "WARNING": "The Amazon Elastic Transcoder job {} has a warning.",
    "ERROR": "The Amazon Elastic Transcoder job {} has failed.",
}


def notifications_for(job: Job, topics: Mapping[str, str], role: str) -> list[Notification]:
    """For the status that `job` has just reached, in the order of sending."""
    states = [_STATES[job.status]] if job.status in _STATES else []
    if job.status in ("Complete", "Error") and any(map(_has_warning, _parts(job))):
        states.insert(0, "WARNING")
    return [
        Notification(
            id=str(uuid5(NAMESPACE_URL, f"{job.arn}/{job.id}/{state}")),
            job_id=job.id,
            topic=topic,
            role=role,
            state=state,
            subject=_SUBJECTS[state].format(job.id),
            message=message(job, state),
            timestamp=timestamp(),
            final=state in ("COMPLETED", "ERROR"),
        )
        for state in states
        if (topic := topics.get(state))
    ]


def message(job: Job, state: str) -> str:
    failed = [part for part in _parts(job) if part.status == "Error"]
    only = failed[0] if state == "ERROR" and len(failed) == 1 else None
    return render(
        {
            "state": state,
            "errorCode": only and _error_code(only),
            "messageDetails": only and only.status_detail,
            "version": "2012-09-25",
            "jobId": job.id,
            "pipelineId": job.pipeline_id,
            "input": _input(job.inputs[0]),
            "inputCount": len(job.inputs),
            "outputKeyPrefix": job.output_key_prefix,
            "outputs": [_output(output, state) for output in job.outputs],
            "playlists": [_playlist(playlist, state) for playlist in job.playlists],
            "userMetadata": job.user_metadata,
        }
    )


def _parts(job: Job) -> list[JobOutput | Playlist]:
    return [*job.outputs, *job.playlists]


def _has_warning(part: JobOutput | Playlist) -> bool:
    return part.status == "Complete" and bool(part.status_detail)


def _error_code(part: JobOutput | Playlist) -> int | None:
    if part.status != "Error" or not part.status_detail:
        return None
    return int(part.status_detail.partition(" ")[0])


def _status(part: JobOutput | Playlist, state: str) -> dict[str, object]:
    status = "Warning" if state == "WARNING" and _has_warning(part) else part.status
    return {"status": status, "statusDetail": part.status_detail}


def _input(source: JobInput) -> dict[str, object]:
    return {
        "key": source.key,
        "frameRate": source.frame_rate,
        "resolution": source.resolution,
        "aspectRatio": source.aspect_ratio,
        "interlaced": source.interlaced,
        "container": source.container,
    }


def _output(output: JobOutput, state: str) -> dict[str, object]:
    return {
        "id": output.id,
        "presetId": output.preset_id,
        "key": output.key,
        "thumbnailPattern": output.thumbnail_pattern,
        "rotate": output.rotate,
        "segmentDuration": output.segment_duration and float(output.segment_duration),
        **_status(output, state),
        "errorCode": _error_code(output),
        "duration": output.duration,
        "width": output.width,
        "height": output.height,
    }


def _playlist(playlist: Playlist, state: str) -> dict[str, object]:
    return {
        "name": playlist.name,
        "format": playlist.format,
        "outputKeys": playlist.output_keys,
        **_status(playlist, state),
    }
