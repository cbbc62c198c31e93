"""Elastic Transcoder in the console: pipelines, presets, and the requests for its jobs."""

import re
import secrets
from collections.abc import Mapping
from typing import Any, ClassVar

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
from reelastic.db import queues
from reelastic.db.database import lock
from reelastic.db.keys import AccessKey
from reelastic.db.queues import Queue
from reelastic.frontends.elastictranscoder import errors
from reelastic.frontends.elastictranscoder.frontend import NAME, job_of, pipeline_of, presets_of
from reelastic.frontends.elastictranscoder.operations import pipelines, presets
from reelastic.frontends.elastictranscoder.operations.submission import create_job
from reelastic.frontends.elastictranscoder.rules.drafts import draft_job
from reelastic.frontends.elastictranscoder.rules.pipelines import new_pipeline
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.system_presets import find_preset, short_name
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.frontends.elastictranscoder.wire.job import PREFIX, JobOutput
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.refusals import Refusal, invalid
from reelastic.service.context import Context
from reelastic.service.rights import require
from reelastic.spec.failures import Failure, Fault
from reelastic.spec.locations import COUNTER_MODES
from reelastic.spec.result import JobRecord
from reelastic.spec.times import new_id, now_millis

# A stream's presets give its codecs, and the ladder its sizes and bit rates.
_RECIPES = {
    "mp4": ("Generic 720p",),
    "webm": ("Webm VP9 720p",),
    "mp3": ("Audio MP3 192k",),
    "hls": ("HLS 2M",),
    "dash": ("MPEG-Dash Video 2.4M", "MPEG-Dash Audio 128k"),
}
_STREAMS = ("hls", "dash")
_UNITS = {
    **dict.fromkeys(("BitRate", "MaxBitRate"), "kbit/s"),
    **dict.fromkeys(("FrameRate", "MaxFrameRate"), "fps"),
    **dict.fromkeys(("MaxWidth", "MaxHeight"), "px"),
    **dict.fromkeys(("KeyframesMaxDist", "MaxReferenceFrames"), "frames"),
    "BufferSize": "kbit",
    "SampleRate": "Hz",
    "BitDepth": "bits",
    "Interval": "s",
    "Opacity": "%",
}


def _entries(context: Context, key: AccessKey) -> list[Entry]:
    found: list[Preset] = []
    request = m.ListRequest()
    while True:
        page = presets.list_presets(context, key, request)
        found += page.presets
        if not page.next_page_token:
            return list(map(_as_entry, found))
        request = m.ListRequest(page_token=page.next_page_token)


def _entry(context: Context, key: AccessKey, id: str) -> Entry:
    return _as_entry(presets.read_preset(context, key, m.IdRequest(id=id)).preset)


def _as_entry(preset: Preset) -> Entry:
    words = [preset.container]
    if video := preset.video:
        size = video.resolution or f"{video.max_width or 'auto'}x{video.max_height or 'auto'}"
        rate = f"{video.bit_rate or 'auto'}\N{NO-BREAK SPACE}kbit/s"
        words.append(" ".join(each for each in (video.codec, size, rate) if "auto" not in each))
    if audio := preset.audio:
        words.append(audio.codec + (f" {audio.bit_rate}\xa0kbit/s" if audio.bit_rate else ""))
    members = msgspec.to_builtins(preset)
    settings = {name: members.get(name) for name in ("Container", "Video", "Audio", "Thumbnails")}
    system, summary = preset.type == "System", " · ".join(words)
    return Entry(preset.id, short_name(preset), system, preset.description or "", summary, settings)


class ElasticTranscoderApi(Api):
    name, title, noun, longest_name = NAME, "Elastic Transcoder", "pipeline", 40
    actions: ClassVar[Mapping[Right, str]] = {
        "list_jobs": "ListJobsByStatus",
        "list_queue_jobs": "ListJobsByPipeline",
        "read_job": "ReadJob",
        "create_job": "CreateJob",
        "stop_job": "CancelJob",
        "list_queues": "ListPipelines",
        "create_queue": "CreatePipeline",
        "pause_queue": "UpdatePipelineStatus",
        "rename_queue": "UpdatePipeline",
        "delete_queue": "DeletePipeline",
    }
    catalogs = (
        Catalog("presets", "ListPresets", "ReadPreset", _entries, _entry, _UNITS, "preset"),
    )
    errors = errors.JOB_ERRORS

    def queue(self, row: Queue) -> QueueView:
        pipeline = pipeline_of(row)
        buckets = Buckets(pipeline.input_bucket, pipeline.content_config.bucket, pipeline.role)
        return QueueView(self, row.id, pipeline.name, row.paused, row.queued, buckets)

    def create_queue(
        self, context: Context, key: AccessKey, name: str, buckets: Buckets | None
    ) -> str:
        assert buckets
        require(key, "CreatePipeline")
        members = {"InputBucket": buckets.input, "OutputBucket": buckets.output}
        members |= {"Name": name, "Role": buckets.role}
        request = check_request(m.CreatePipelineRequest, members)
        pipeline = new_pipeline(request, new_id(now_millis()), context.settings)
        with context.database.writing() as connection:
            lock(connection, "pipelines")
            for row in queues.all_queues(connection):
                twin = self.queue(row) if row.frontend == NAME else None
                if twin and (twin.name, twin.buckets) == (name, buckets):
                    return twin.id
            pipelines.add_pipelines(context, connection, [pipeline])
        return pipeline.id

    def pause_queue(self, context: Context, key: AccessKey, handle: str, paused: bool) -> None:
        request = m.UpdatePipelineStatusRequest(id=handle, status="Paused" if paused else "Active")
        pipelines.update_pipeline_status(context, key, request)

    def rename_queue(self, context: Context, key: AccessKey, handle: str, name: str) -> None:
        pipelines.update_pipeline(context, key, m.UpdatePipelineRequest(id=handle, name=name))

    def delete_queue(self, context: Context, key: AccessKey, handle: str) -> None:
        pipelines.delete_pipeline(context, key, m.IdRequest(id=handle))

    def error_number(self, failure: Failure) -> int:
        return errors.error_number(failure)

    def inputs(self, job: JobRecord) -> list[str]:
        return [each.key for each in job_of(job).inputs]

    def facts(self, job: JobRecord) -> dict[str, str]:
        return {"Presets": ", ".join(map(short_name, presets_of(job).values()))}

    def metadata(self, job: JobRecord) -> Mapping[str, str]:
        return job_of(job).user_metadata or {}

    def start(self, context: Context, key: AccessKey, order: Order) -> str:
        """An output for each preset, and for video a poster and thumbnails."""
        if names := _RECIPES.get(order.recipe):
            chosen = [find_preset(name, context.settings) for name in names]
            playlist = order.recipe if order.recipe in _STREAMS else None
        else:
            chosen, playlist = _chosen_presets(context, order), order.playlist or None
        draft = draft_job(order.stem, chosen, playlist, SEGMENT_SECONDS)
        if order.recipe in _STREAMS:
            draft["UserMetadata"][PREFIX + "ladder"] = "true"
            # The preset's name would claim a bit rate that the ladder does not keep to.
            extension = ".mp4" if playlist == "dash" else ""
            keys = draft["Playlists"][0]["OutputKeys"]
            keys[0] = draft["Outputs"][0]["Key"] = f"{order.stem}-video{extension}"
        for output, preset in zip(draft["Outputs"], chosen, strict=True):
            if preset.video:
                output["ThumbnailPattern"] = order.stem + "-{count}" if preset.thumbnails else None
                # Metadata cannot hold the joiners of Persian and Sinhala.
                poster = re.sub("[\u200c\u200d]", "", order.stem)
                draft["UserMetadata"][PREFIX + "poster"] = f"{poster}-poster"
                break
        return _submit(context, key, order, draft | {"Input": {"Key": order.input_key}})

    def earlier(self, job: JobRecord) -> Earlier:
        """Offers the job's own prefix, unless files that are there would fail it again."""
        prefix = job_of(job).output_key_prefix or ""
        if _half_made(job) or any(each.kind == Fault.EXISTS for each in job.result.failures):
            return Earlier(prefix, f"{prefix}again-{secrets.token_hex(3)}/")
        return Earlier(prefix, prefix)

    def repeat(self, context: Context, key: AccessKey, job: JobRecord, order: Order) -> str:
        """Under the job's own prefix, what did not complete; under another, everything."""
        shown = job_of(job)
        outputs, playlists = shown.outputs, shown.playlists
        metadata = dict(shown.user_metadata or {})
        metadata.pop(PREFIX + "idempotency-key", None)
        done = [output for output in outputs if output.status == "Complete"]
        source = shown.inputs[order.replaced]
        if order.prefix == (shown.output_key_prefix or ""):
            if _half_made(job):
                raise invalid("A playlist needs all its outputs made again; give another prefix.")
            if done and order.input_key not in ("", source.key):
                raise invalid("Some outputs were made from the first file; give another prefix.")
            outputs = [output for output in outputs if output not in done]
            playlists = [playlist for playlist in playlists if playlist.status != "Complete"]
            if any(output.width for output in done):  # they were made with that video
                metadata.pop(PREFIX + "poster", None)
                metadata.pop(PREFIX + "sprites", None)
            if not playlists:
                metadata.pop(PREFIX + "ladder", None)
        elif any(map(_has_key_stream, done)):
            raise invalid(
                "This would use a key and initialization vector twice, which in aes-ctr and "
                "aes-gcm gives the contents away. Create a new job with new ones."
            )
        source.key = order.input_key or source.key
        members = {"Inputs": shown.inputs, "Outputs": outputs, "Playlists": playlists}
        members = msgspec.to_builtins(members)
        return _submit(context, key, order, members | {"UserMetadata": metadata or None})


def _chosen_presets(context: Context, order: Order) -> list[Preset]:
    if not order.presets:
        raise invalid("Choose at least one preset.")
    if order.playlist not in ("", *_STREAMS):
        raise invalid("The playlist must be hls or dash.")
    with context.database.reading() as connection:
        found = presets.find_presets(context, connection, order.presets)
    if missing := [each for each in order.presets if each not in found]:
        raise context.refusal(Refusal.PRESET_NOT_FOUND, id=missing[0])
    return [found[each] for each in dict.fromkeys(order.presets)]


def _submit(context: Context, key: AccessKey, order: Order, members: Mapping[str, Any]) -> str:
    place = {"PipelineId": order.queue_id, "OutputKeyPrefix": order.prefix or None}
    request = check_request(m.CreateJobRequest, {**members, **place})
    return create_job(context, key, request, order.token).job.id


def _half_made(job: JobRecord) -> bool:
    """Whether a playlist failed although some of its renditions were made."""
    specs, result = job.spec.manifests if job.spec else (), job.result
    failed = (spec for spec, made in zip(specs, result.manifests, strict=False) if made.failure)
    return any(not result.outputs[n].failure for spec in failed for n in spec.outputs)


def _has_key_stream(output: JobOutput) -> bool:
    formats = (output.captions and output.captions.caption_formats) or []
    used = (output.encryption, output.thumbnail_encryption, *(each.encryption for each in formats))
    return any(each and each.mode in COUNTER_MODES for each in used)
