"""The state-change events that the operator's rules ask for."""

from collections.abc import Iterator
from datetime import UTC, datetime
from fractions import Fraction
from uuid import NAMESPACE_URL, uuid5

import msgspec

from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import arn, name_in, queue_name
from reelastic.frontends.mediaconvert.render import (
    PHASES,
    error_of,
    input_addresses,
    output_detail,
    warning_counts,
    warnings_of,
)
from reelastic.frontends.mediaconvert.stored import Accepted, accepted
from reelastic.frontends.mediaconvert.tracks import input_detail
from reelastic.notify.message import Notification, timestamp
from reelastic.notify.routes import rule_topic
from reelastic.service.jobs import Event
from reelastic.settings import EventRule, Settings
from reelastic.spec.job import JobSpec
from reelastic.spec.quality import level_of
from reelastic.spec.result import JobRecord, Progress
from reelastic.spec.times import nearest, now_millis
from reelastic.spec.values import dumps

_DETAIL_TYPE = "MediaConvert Job State Change"


def rules_for(settings: Settings, job: JobRecord, request: Accepted, status: str) -> list[str]:
    """The names of those that want this event."""
    metadata = request.members.get("userMetadata", {})

    def matches(rule: EventRule) -> bool:
        queues = [name_in(queue, "queue") for queue in rule.queue]
        return (
            (not rule.status or status in rule.status)
            and (not queues or queue_name(job.queue_id) in queues)
            and all(
                name in metadata and (not values or metadata[name] in values)
                for name, values in rule.user_metadata.items()
            )
        )

    return [name for name, rule in settings.event_rules.items() if matches(rule)]


def update_seconds(request: Accepted) -> int:
    return int(request.members["statusUpdateInterval"].removeprefix("SECONDS_"))


def notifications_for(settings: Settings, job: JobRecord, event: Event) -> list[Notification]:
    """An event has the same ID for every rule, and however often it is sent."""
    if not settings.event_rules:
        return []
    request, now, notifications = accepted(job), now_millis(), []
    job_arn = arn(settings, "job", job.id)
    for status, number, more in _changes(job, request, event, now):
        id = uuid5(NAMESPACE_URL, f"{job_arn}/{status}/{number}")
        body = {
            "version": "0",
            "id": str(id),
            "detail-type": _DETAIL_TYPE,
            "source": "aws.mediaconvert",
            "account": settings.account_id,
            "time": datetime.fromtimestamp(now // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "region": settings.region,
            "resources": [job_arn],
            "detail": {
                "timestamp": now,
                "accountId": settings.account_id,
                "queue": arn(settings, "queue", queue_name(job.queue_id)),
                "jobId": job.id,
                "status": status,
                "userMetadata": request.members.get("userMetadata", {}),
                **more,
            },
        }
        notifications += [
            Notification(
                id=str(uuid5(id, name)),
                job_id=job.id,
                topic=rule_topic(name),
                role="",  # the rule's, as it is at each try
                state=status,
                subject="",
                message=dumps(body).decode(),
                timestamp=timestamp(),
                final=status in ("COMPLETE", "ERROR", "CANCELED"),
            )
            for name in rules_for(settings, job, request, status)
        ]
    return notifications


def _changes(
    job: JobRecord, request: Accepted, event: Event, now: int
) -> Iterator[tuple[str, int, Document]]:
    """Each status, which one of that status it is, and what it adds to the event's detail."""
    if event == "started":
        yield "PROGRESSING", 0, {}
    elif event == "probed":
        found = zip(
            input_addresses(msgspec.json.decode(request.settings)), job.result.inputs, strict=False
        )
        details = [
            {"id": number, "uri": address, **input_detail(result.tracks)}
            for number, (address, result) in enumerate(found, 1)
            if result
        ]
        if details and all(job.result.inputs):
            yield "INPUT_INFORMATION", 0, {"inputDetails": details}
    elif event == "progress":
        yield "STATUS_UPDATE", now, _progress(job, job.progress or Progress())
    elif job.status == "Complete":
        warnings = [(text, code) for text, code in warnings_of(job).items() if code]
        for number, (text, code) in enumerate(warnings):
            yield "NEW_WARNING", number, {"warningCode": str(code), "warningMessage": text}
        assert job.spec
        groups = list(_group_details(job, job.spec, request))
        padding = nearest(1000 * sum((each.padding for each in job.result.outputs), Fraction(0)))
        done = {"outputGroupDetails": groups, "paddingInserted": padding}
        yield "COMPLETE", 0, done | warning_counts(job)
    else:
        yield job.status.upper(), 0, error_of(job, request) if job.status == "Error" else {}


def _progress(job: JobRecord, progress: Progress) -> Document:
    reached, phases = list(PHASES).index(progress.phase), {}
    encoded = {"probing": 0, "encoding": progress.percent, "publishing": 100}[progress.phase]
    for number, phase in enumerate(PHASES.values()):
        status = (
            "COMPLETE" if number < reached else "PENDING" if number > reached else "PROGRESSING"
        )
        within = progress.percent if (phase, number) == ("TRANSCODING", reached) else 0
        phases[phase] = {"status": status, "percentComplete": 100 if number < reached else within}
    frames = sum(each.duration * (each.frame_rate or 0) for each in job.result.inputs if each)
    return {
        "framesDecoded": frames * encoded // 100,
        "jobProgress": {
            "jobPercentComplete": progress.percent,
            "currentPhase": PHASES[progress.phase],
            "retryCount": 0,
            "phaseProgress": phases,
        },
    }


def _group_details(job: JobRecord, spec: JobSpec, request: Accepted) -> Iterator[Document]:
    from reelastic.frontends.mediaconvert.translate.groups import group_members
    from reelastic.packaging.names import manifest_keys

    # Of frame captures, an event names the last.
    last: dict[int, str] = {}
    for file in job.result.files:
        if file.role in ("media", "thumbnail"):
            last[file.owner] = max(file.key, last.get(file.owner, ""))

    def detail(kind: str, index: int) -> Document:
        output = job.result.outputs[index]
        own = output_detail(output)
        if "videoDetails" in own and output.duration:
            of_images = round(8 * output.file_size / output.duration)
            own["videoDetails"]["averageBitrate"] = output.video_bit_rate or of_images
        if scores := output.vmaf:
            own["videoDetails"] |= {
                "qvbrAvgQuality": round(level_of(scores.mean), 2),
                "qvbrMinQuality": round(level_of(scores.lowest), 2),
                "qvbrMaxQuality": round(level_of(scores.highest), 2),
                "qvbrMinQualityLocation": nearest(scores.lowest_at * 1000),
                "qvbrMaxQualityLocation": nearest(scores.highest_at * 1000),
            }
        if kind in ("CMAF_GROUP", "DASH_ISO_GROUP"):
            return own
        key = last.get(index, output.key) if kind == "FILE_GROUP" else output.key
        return {"outputFilePaths": [f"s3://{spec.outputs[index].destination.bucket}/{key}"], **own}

    for (kind, _), (outputs, manifests) in zip(request.groups, group_members(spec), strict=True):
        group: Document = {"outputDetails": [detail(kind, index) for index in outputs]}
        if manifests:
            # Of Smooth Streaming's two, the server's.
            group["playlistFilePaths"] = [
                f"s3://{each.destination.bucket}/{manifest_keys(each)[0]}"
                for each in (spec.manifests[n] for n in manifests)
            ]
        yield group | {"type": kind}
