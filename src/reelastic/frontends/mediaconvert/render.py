"""A job as replies give it, and the parts that its events share."""

from collections import Counter
from itertools import accumulate, islice, pairwise

import msgspec

from reelastic.db.keys import AccessKey
from reelastic.frontends.mediaconvert import errors
from reelastic.frontends.mediaconvert.merging import files_of
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import arn, queue_name
from reelastic.frontends.mediaconvert.stored import Accepted, accepted, echo
from reelastic.outbound import url_location
from reelastic.settings import Settings
from reelastic.spec.quality import fitted_indexes
from reelastic.spec.result import JobRecord, OutputResult
from reelastic.spec.times import nearest

PHASES = {"probing": "PROBING", "encoding": "TRANSCODING", "publishing": "UPLOADING"}


def job_reply(
    settings: Settings, key: AccessKey, job: JobRecord, request: Accepted | None = None
) -> Document:
    """With the `request` at hand it is CreateJob's, which has no `userMetadata` unless sent."""
    absent: Document = {} if request else {"userMetadata": {}}
    request = request or accepted(job)
    times = {"submitTime": job.submitted_at, "startTime": job.started_at}
    times["finishTime"] = job.finished_at
    accelerated = request.members["accelerationSettings"]["mode"] != "DISABLED"
    texts = warnings_of(job)
    reply = {
        "arn": arn(settings, "job", job.id),
        "id": job.id,
        "createdAt": job.submitted_at // 1000,
        "queue": arn(settings, "queue", queue_name(job.queue_id)),
        **absent,
        **request.members,
        "settings": echo(settings, request.settings, key),
        "status": job.status.upper(),
        "timing": {name: time // 1000 for name, time in times.items() if time is not None},
        "priority": job.priority,
        "accelerationStatus": "NOT_ACCELERATED" if accelerated else "NOT_APPLICABLE",
        "messages": {
            "info": [text for text, number in texts.items() if not number],
            "warning": [text for text, number in texts.items() if number],
        },
    }
    if job.progress:
        reply["currentPhase"] = PHASES[job.progress.phase]
        reply |= {"jobPercentComplete": job.progress.percent, "retryCount": 0}
    elif job.status == "Complete":
        details = map(output_detail, job.result.outputs)
        edges = pairwise(accumulate((count for _, count in request.groups), initial=0))
        groups = (fitted_indexes(job.result.ladders, a, b - a) for a, b in edges)
        reply["outputGroupDetails"] = [
            {"outputDetails": list(islice(details, len(group)))} for group in groups
        ]
        reply |= warning_counts(job)
    elif job.status == "Error":
        reply |= error_of(job, request)
    return reply


def output_detail(output: OutputResult) -> Document:
    detail: Document = {"durationInMs": nearest(output.duration * 1000)}
    if size := output.size:
        detail["videoDetails"] = {"widthInPx": size.width, "heightInPx": size.height}
    return detail


def error_of(job: JobRecord, request: Accepted) -> Document:
    failure = job.result.failures[0]
    inputs = zip(
        input_addresses(msgspec.json.decode(request.settings)), job.result.inputs, strict=False
    )
    unread = next((address for address, found in inputs if found is None), None)
    return {
        "errorCode": errors.error_number(failure),
        "errorMessage": errors.error_message(failure, unread),
    }


def input_addresses(document: Document) -> list[str]:
    """Without a URL's password and query. Black video goes by its audio's or captions' file."""
    given = [next(files_of(each), "videoGenerator") for each in document["inputs"]]
    return [url_location(url).address if url.startswith("http") else url for url in given]


def warnings_of(job: JobRecord) -> dict[str, int | None]:
    return errors.numbered(each for output in job.result.outputs for each in output.warnings)


def warning_counts(job: JobRecord) -> Document:
    counts = Counter(filter(None, warnings_of(job).values()))
    groups = [{"code": code, "count": count} for code, count in sorted(counts.items())]
    return {"warnings": groups} if groups else {}
