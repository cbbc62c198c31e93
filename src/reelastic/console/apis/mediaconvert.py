"""MediaConvert in the console: queues, presets, templates, and the requests for its jobs."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import ClassVar

import msgspec

from reelastic.console.apis.base import (
    SEGMENT_SECONDS,
    Api,
    Buckets,
    Catalog,
    Earlier,
    Entry,
    Order,
    QueueView,
    Right,
)
from reelastic.db.keys import AccessKey
from reelastic.db.queues import Queue
from reelastic.frontends.mediaconvert import errors, names
from reelastic.frontends.mediaconvert.direct import fitted_ladder
from reelastic.frontends.mediaconvert.merging import outputs_of, settings_member
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import action
from reelastic.frontends.mediaconvert.operations import queues
from reelastic.frontends.mediaconvert.operations.common import not_found
from reelastic.frontends.mediaconvert.operations.saved import PRESETS, TEMPLATES, Saved
from reelastic.frontends.mediaconvert.operations.submission import create_jobs
from reelastic.frontends.mediaconvert.render import input_addresses
from reelastic.frontends.mediaconvert.stored import accepted, unseal
from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.service.api import Request
from reelastic.service.context import Context
from reelastic.spec.failures import Failure
from reelastic.spec.result import JobRecord

_ALL = 2**31
_SOURCE = {"audioSelectors": {"Audio Selector 1": {"defaultSelection": "DEFAULT"}}}
_NOT_REPEATED = ("jobTemplate", "jobEngineVersionRequested")
_UNITS = {
    **dict.fromkeys(("bitrate", "maxBitrate", "maxAbrBitrate", "minAbrBitrate"), "bit/s"),
    **dict.fromkeys(("width", "height"), "px"),
    **dict.fromkeys(("segmentLength", "fragmentLength", "minSegmentLength"), "s"),
    "hrdBufferSize": "bits",
    "sampleRate": "Hz",
    "bitDepth": "bits",
}


def _video(codec: str, member: str, **settings: object) -> Document:
    return {"videoDescription": {"codecSettings": {"codec": codec, member: settings}}}


def _audio(codec: str, member: str, **settings: object) -> Document:
    return {"audioDescriptions": [{"codecSettings": {"codec": codec, member: settings}}]}


_STEREO = {"codingMode": "CODING_MODE_2_0", "sampleRate": 48_000}
_FILES = {
    "mp4": {"containerSettings": {"container": "MP4"}}
    | _video("H_264", "h264Settings", rateControlMode="QVBR", maxBitrate=8_000_000)
    | _audio("AAC", "aacSettings", bitrate=128_000, **_STEREO),
    "webm": {"containerSettings": {"container": "WEBM"}}
    | _video("VP9", "vp9Settings", rateControlMode="VBR", bitrate=2_500_000)
    | _audio("OPUS", "opusSettings", bitrate=128_000, channels=2),
    "mp3": {"containerSettings": {"container": "RAW"}}
    | _audio("MP3", "mp3Settings", rateControlMode="CBR", bitrate=192_000, channels=2),
}


def _entries(saved: Saved, context: Context, key: AccessKey) -> list[Entry]:
    requests = (Request(key, {"listBy": by, "maxResults": _ALL}, {}) for by in ("NAME", "SYSTEM"))
    pages = (saved.page(context, request)[f"{saved.kind}s"] for request in requests)
    return [_as_entry(resource) for page in pages for resource in page]


def _entry(saved: Saved, context: Context, key: AccessKey, name: str) -> Entry:
    return _as_entry(saved.get(context, Request(key, {"name": name}, {}))[saved.kind])


def _as_entry(resource: Document) -> Entry:
    name, settings = resource["name"], resource["settings"]
    outputs = list(outputs_of(settings))
    if "outputGroups" in settings:
        kinds = (settings_member(group) or "" for group in settings["outputGroups"])
        words = [kind.removesuffix("GroupSettings").upper() for kind in kinds]
        words.append(f"{len(outputs)} output{'s' * (len(outputs) != 1)}")
    else:
        video = settings.get("videoDescription", {})
        tracks = [video, *settings.get("audioDescriptions", ())]
        words = [settings.get("containerSettings", {}).get("container")]
        words += Counter(track.get("codecSettings", {}).get("codec") for track in tracks)
        if "width" in video and "height" in video:
            words.insert(2, f"{video['width']}x{video['height']}")
    summary, system = " · ".join(filter(None, words)), resource["type"] == "SYSTEM"
    return Entry(name, name, system, resource.get("description", ""), summary, settings)


def _catalog(saved: Saved) -> Catalog:
    lists, reads = action(f"List{saved.shape}s"), action(f"Get{saved.shape}")
    shown = lists, reads, partial(_entries, saved), partial(_entry, saved), _UNITS
    if saved is PRESETS:
        return Catalog("presets", *shown)
    return Catalog("templates", *shown, "template")


class MediaConvertApi(Api):
    name, title, noun, longest_name = names.NAME, "MediaConvert", "queue", 256
    actions: ClassVar[Mapping[Right, str]] = {
        "list_jobs": action("ListJobs"),
        "list_queue_jobs": action("ListJobs"),
        "read_job": action("GetJob"),
        "create_job": action("CreateJob"),
        "stop_job": action("CancelJob"),
        "list_queues": action("ListQueues"),
        "create_queue": action("CreateQueue"),
        "pause_queue": action("UpdateQueue"),
        "delete_queue": action("DeleteQueue"),
    }
    catalogs = (_catalog(PRESETS), _catalog(TEMPLATES))
    errors = errors.JOB_ERRORS
    default_queue = queues.DEFAULT_ID

    def handle(self, queue_id: str) -> str:
        return names.queue_name(queue_id)

    def queue(self, row: Queue) -> QueueView:
        return QueueView(self, row.id, self.handle(row.id), row.paused, row.queued)

    def create_queue(
        self, context: Context, key: AccessKey, name: str, buckets: Buckets | None
    ) -> str:
        try:
            queues.create_queue(context, Request(key, {"name": name}, {}))
        except ApiError as error:
            if error.refusal is not Refusal.CONFLICT:
                raise
        return names.queue_id(name)

    def pause_queue(self, context: Context, key: AccessKey, handle: str, paused: bool) -> None:
        members = {"name": handle, "status": "PAUSED" if paused else "ACTIVE"}
        queues.update_queue(context, Request(key, members, {}))

    def delete_queue(self, context: Context, key: AccessKey, handle: str) -> None:
        queues.delete_queue(context, Request(key, {"name": handle}, {}))

    def error_number(self, failure: Failure) -> int:
        return errors.error_number(failure)

    def inputs(self, job: JobRecord) -> list[str]:
        addresses = input_addresses(msgspec.json.decode(accepted(job).settings))
        return [each.removeprefix("s3://") for each in addresses]

    def facts(self, job: JobRecord) -> dict[str, str]:
        template = accepted(job).members.get("jobTemplate")
        return {"Template": names.name_in(template, "jobTemplate")} if template else {}

    def metadata(self, job: JobRecord) -> Mapping[str, str]:
        metadata: dict[str, str] = accepted(job).members.get("userMetadata", {})
        return metadata

    def start(self, context: Context, key: AccessKey, order: Order) -> str:
        folder = _destination(order.buckets.output, order.prefix)
        source, members = _SOURCE, {}
        if order.recipe in ("hls", "dash"):
            # Both list the same segments, and HLS is what browsers play by themselves.
            document = fitted_ladder(folder, SEGMENT_SECONDS, hls=True, dash=order.recipe == "dash")
        elif output := _FILES.get(order.recipe):
            own = {"type": "FILE_GROUP_SETTINGS", "fileGroupSettings": {"destination": folder}}
            document = {"outputGroups": [{"outputGroupSettings": own, "outputs": [output]}]}
        else:
            template = _template(context, order.template)
            groups = template.get("outputGroups", [])
            document = {"outputGroups": _placed(groups, folder)}
            source = {} if template.get("inputs") else _SOURCE
            members = {"jobTemplate": order.template}
        document = document | {"inputs": [{**source, "fileInput": _input_address(order)}]}
        return _submit(context, key, order, members | {"settings": document})

    def earlier(self, job: JobRecord) -> Earlier:
        request = accepted(job)
        document = msgspec.json.decode(request.settings)
        stored = (each for each in input_addresses(document) if each.startswith("s3://"))
        places = next(stored, "s3://"), _own_settings(document["outputGroups"][0])["destination"]
        source, target = (each.split("/")[2] for each in places)
        return Earlier("", "", Buckets(source, target, request.members["role"]))

    def repeat(self, context: Context, key: AccessKey, job: JobRecord, order: Order) -> str:
        """A job that did not complete has left nothing, so everything is made."""
        request, before = accepted(job), self.earlier(job).buckets
        document = unseal(context.settings, request.settings)
        if order.input_key:
            document["inputs"][order.replaced]["fileInput"] = _input_address(order)
        for output in outputs_of(document):
            output.pop("preset", None)  # merged in already, and perhaps deleted since
        for own in map(_own_settings, document["outputGroups"]):
            bucket, _, path = own["destination"].removeprefix("s3://").partition("/")
            if before and order.buckets.output != before.output:
                bucket = order.buckets.output
            own["destination"] = _destination(bucket, order.prefix) + path
        members = {name: v for name, v in request.members.items() if name not in _NOT_REPEATED}
        members |= {"settings": document, "tags": request.tags, "priority": job.priority}
        return _submit(context, key, order, members)


def _template(context: Context, name: str) -> Document:
    if not name:
        raise invalid("Choose a template.")
    with context.database.reading() as connection:
        if not (found := TEMPLATES.find(context, connection, [name]).get(name)):
            raise not_found(context, TEMPLATES.kind, name)
    settings: Document = found["settings"]
    return settings


def _placed(groups: list[Document], folder: str) -> list[Document]:
    """What sends a template's groups to a folder; several get one each, lest their names meet."""
    folders = [f"{folder}{n}/" for n in range(1, len(groups) + 1)] if groups[1:] else [folder]
    return [
        {"outputGroupSettings": {member: {"destination": own}} if member else {}}
        for member, own in zip(map(settings_member, groups), folders, strict=False)
    ]


def _own_settings(group: Document) -> Document:
    own: Document = group["outputGroupSettings"][settings_member(group)]
    return own


def _destination(bucket: str, prefix: str) -> str:
    return f"s3://{bucket}/{prefix.replace('$', '$$')}"  # a `$` would open a variable


def _input_address(order: Order) -> str:
    return f"s3://{order.buckets.input}/{order.input_key}"


def _submit(context: Context, key: AccessKey, order: Order, members: Document) -> str:
    place = {"queue": names.queue_name(order.queue_id), "role": order.buckets.role}
    request = Request(key, members | place | {"clientRequestToken": order.token}, {})
    [reply] = create_jobs(context, [request])
    if isinstance(reply, ApiError):
        raise reply
    return str(reply["job"]["id"])
