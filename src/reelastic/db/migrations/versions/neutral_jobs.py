"""From format 1, which stored Elastic Transcoder's own shapes, to specs and results."""

import json
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from string import Formatter
from typing import Any

from alembic import context, op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    inspect,
    text,
)

from reelastic.db.installation import adopt_master_key, check_master_key
from reelastic.db.keys import SecretCipher
from reelastic.db.schema import ask_for_scrubbing
from reelastic.db.tables import Identifier, Serial
from reelastic.frontends.access_keys import ACTIONS
from reelastic.frontends.elastictranscoder.errors import JOB_ERRORS
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.translate import translate
from reelastic.frontends.elastictranscoder.wire.job import Job, JobInput, JobOutput, Playlist
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.preset import Preset
from reelastic.packaging import names
from reelastic.plan.geometry import lay_out
from reelastic.service import links
from reelastic.service.lock_files import LockFiles
from reelastic.service.rights import idempotency_digest
from reelastic.settings import SettingError
from reelastic.spec.facts import Size
from reelastic.spec.failures import Failure, JobWarning, WarningKind
from reelastic.spec.job import CaptionFile, ColourConversion, JobSpec, OutputSpec
from reelastic.spec.locations import Destination
from reelastic.spec.plan import OutputPlan
from reelastic.spec.result import (
    FileRole,
    InputResult,
    JobResult,
    ManifestResult,
    OutputResult,
    Progress,
    StoredFile,
)
from reelastic.spec.times import now_millis
from reelastic.spec.values import dumps, find, loads

revision = "0002"
down_revision = "0001"

_FRONTEND = "elastictranscoder"
_BATCH = 2000
_WITHOUT_LINKS = ACTIONS.difference(links.ACTIONS.values())
_KEPT = (
    *("id", "status", "priority", "finished_at", "stop_requested", "publishing"),
    *("request_digest", "presets"),
)
_KEPT_OF_MESSAGES = (
    *("job_id", "topic", "state", "created_at", "due_at"),
    *("attempts", "failing_since", "last_error"),
)
_OLD_MESSAGES = (
    "SELECT old.*, jobs.status FROM format_1_outbox AS old"
    " LEFT JOIN jobs ON jobs.id = old.job_id ORDER BY old.number"
)
_FINAL_STATES = {"Complete": "COMPLETED", "Error": "ERROR"}
_WORKFLOW_TABLES = (
    *("operation_outputs", "workflow_input", "workflow_output", "workflow_status"),
    *("queues", "application_versions"),
)
_CONVERSIONS: dict[str | None, ColourConversion] = {
    "Bt601ToBt709": "601-to-709",
    "Bt709ToBt601": "709-to-601",
}
_USES = {"Watermarks": "overlay", "Artwork": "artwork", "CaptionSources": "captions"}
_MANIFEST_TYPES = {"hls": names.HLS_TYPE, "dash": "application/dash+xml", "smooth": "text/xml"}


def upgrade() -> None:
    _require_stopped()
    _seal_secrets()  # early, so that a wrong master key is refused at once
    pipelines = _move_pipelines()
    _move_presets()
    _move_jobs(pipelines, _take_workflows())
    _move_outbox(pipelines)
    _reset_workers()
    _list_inputs(pipelines)
    op.create_table(
        "watched_files",
        Column("digest", LargeBinary, primary_key=True),
        Column("job_id", Identifier),
        sqlite_with_rowid=False,
    )
    op.create_index("watched_files_by_job", "watched_files", ["job_id"])


def _require_stopped() -> None:
    """Any command of this release migrates, and would take the tables from under 0.1.0."""
    settings = context.config.attributes["settings"]
    locks, seconds = LockFiles(settings.data), settings.takeover_seconds
    for worker in op.get_bind().execute(text("SELECT id, host, seen_at FROM workers")).all():
        if abs(now_millis() - worker.seen_at) < seconds * 1000 and not locks.has_died(worker.id):
            raise SettingError(
                f"Reelastic 0.1.0 was running on {worker.host} within the last {seconds} s. Stop "
                "all its processes first, since it cannot use the upgraded database."
            )


def _seal_secrets() -> None:
    """Into a new table: PostgreSQL keeps updated rows and dropped columns in a table's files."""
    connection, settings = op.get_bind(), context.config.attributes["settings"]
    check_master_key(connection, settings, needed=False)
    rows = [dict(row) for row in connection.execute(text("SELECT * FROM access_keys")).mappings()]
    if rows:
        adopt_master_key(connection, settings)
        ask_for_scrubbing(connection)
        cipher = SecretCipher(settings)
        for row in rows:
            row["sealed_secret"] = cipher.seal(row["id"], row.pop("secret"))
            # Whoever was given "every action" was not given every file.
            row["actions"] = row["actions"] or json.dumps(sorted(_WITHOUT_LINKS))
    op.drop_table("access_keys")
    table = op.create_table(
        "access_keys",
        Column("id", Identifier, primary_key=True),
        Column("name", Text, nullable=False),
        Column("sealed_secret", LargeBinary, nullable=False),
        Column("actions", Text),
        Column("pipelines", Text),
        Column("created_at", BigInteger, nullable=False),
        Column("revoked_at", BigInteger),
        Column("scope", Text),
    )
    op.bulk_insert(table, rows)


def _move_pipelines() -> dict[str, Pipeline]:
    op.create_table(
        "job_queues",
        Column("id", Identifier, primary_key=True),
        Column("frontend", Identifier, nullable=False),
        Column("paused", Boolean, nullable=False),
        Column("queued", BigInteger, nullable=False),
        Column("document", Text, nullable=False),
        Column("max_running", Integer),
    )
    op.execute(
        "INSERT INTO job_queues "
        f"SELECT id, '{_FRONTEND}', paused, queued, pipeline, NULL FROM pipelines"
    )
    rows = op.get_bind().execute(text("SELECT id, pipeline FROM pipelines")).all()
    op.drop_table("pipelines")
    return {id: loads(document, Pipeline) for id, document in rows}


def _move_presets() -> None:
    rows = op.get_bind().execute(text("SELECT id, preset FROM presets")).all()
    op.drop_table("presets")
    table = op.create_table(
        "presets",
        Column("kind", Identifier, primary_key=True),
        Column("id", Identifier, primary_key=True),
        Column("document", Text, nullable=False),
        Column("owner", Identifier),
    )
    op.bulk_insert(table, [{"kind": _FRONTEND, "id": id, "document": d} for id, d in rows])


def _take_workflows() -> dict[str, Any]:
    """Empties DBOS's tables, whose steps no longer fit, and gives each running job's order.

    An order has the pipeline as the job found it. Once the job is prepared it also has the keys
    that were generated, under which files may be published already. Workers find these jobs
    Progressing without a workflow, and run them from the start.
    """
    connection = op.get_bind()
    schema = "dbos" if connection.dialect.name == "postgresql" else "main"
    if not inspect(connection).has_table("workflow_input", schema):
        return {}  # no worker has ever run
    running = "workflow_uuid IN (SELECT id FROM jobs WHERE status = 'Progressing')"
    inputs = f"SELECT workflow_uuid, inputs FROM {schema}.workflow_input WHERE {running}"
    steps = f"SELECT workflow_uuid, output FROM {schema}.operation_outputs WHERE {running}"
    orders = {id: json.loads(each)["args"][0] for id, each in connection.execute(text(inputs))}
    for id, prepared in connection.execute(text(f"{steps} AND function_name = 'prepare'")):
        orders[id] = json.loads(prepared)["order"]
    for table in _WORKFLOW_TABLES:
        op.execute(f"DELETE FROM {schema}.{table}")
    return orders


def _move_outbox(pipelines: dict[str, Pipeline]) -> None:
    op.rename_table("outbox", "format_1_outbox")
    table = op.create_table(
        "outbox",
        Column("number", Serial, primary_key=True),
        Column("id", Identifier, nullable=False),
        Column("job_id", Identifier, nullable=False),
        Column("queue_id", Identifier, nullable=False),
        Column("topic", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("interim", Boolean, nullable=False),
        Column("notification", Text, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("due_at", BigInteger),
        Column("receiver", Text),
        Column("attempts", Integer, nullable=False),
        Column("failing_since", BigInteger),
        Column("last_error", Text),
    )
    old = op.get_bind().execute(text(_OLD_MESSAGES)).mappings().all()
    untold = {row["job_id"] for row in old if row["state"] in _FINAL_STATES.values()}

    def is_outdated(row: Any) -> bool:
        """Format 1 kept a PROGRESSING that it gave up on after the final state had arrived."""
        final, pipeline = _FINAL_STATES.get(row["status"]), pipelines.get(row["pipeline_id"])
        told = final and pipeline and getattr(pipeline.notifications, final.lower())
        given_up = row["state"] == "PROGRESSING" and row["due_at"] is None
        return bool(given_up and told and row["job_id"] not in untold)

    op.bulk_insert(table, [_message_row(row) for row in old if not is_outdated(row)])
    op.drop_table("format_1_outbox")
    op.create_index("outbox_by_job", "outbox", ["job_id", "number"])
    op.create_index("outbox_by_due", "outbox", ["due_at"])
    op.create_index("outbox_by_receiver", "outbox", ["receiver", "number"])


def _message_row(old: Any) -> dict[str, object]:
    final = old["state"] in _FINAL_STATES.values()
    return {name: old[name] for name in _KEPT_OF_MESSAGES} | {
        "id": old["message_id"],
        "queue_id": old["pipeline_id"],
        "interim": old["state"] == "PROGRESSING",
        "notification": json.dumps(json.loads(old["notification"]) | {"final": final}),
    }


def _reset_workers() -> None:
    for table in ("chunks", "plans", "workers"):
        op.drop_table(table)
    op.create_table(
        "workers",
        Column("id", Identifier, primary_key=True),
        Column("host", Text, nullable=False),
        Column("slots", Integer, nullable=False),
        Column("started_at", BigInteger, nullable=False),
        Column("seen_at", BigInteger, nullable=False),
        Column("tasks", Text, nullable=False),
        Column("jobs_running", Integer, nullable=False),
        Column("jobs_ended", BigInteger, nullable=False),
        Column("busy", Boolean, nullable=False),
    )
    op.create_table(
        "crashes",
        Column("job_id", Identifier, primary_key=True),
        Column("task", Integer, primary_key=True),
        Column("crashes", Integer, nullable=False),
    )


def _move_jobs(pipelines: dict[str, Pipeline], orders: dict[str, Any]) -> None:
    op.rename_table("jobs", "format_1_jobs")
    table = op.create_table(
        "jobs",
        Column("number", Serial, primary_key=True),
        Column("id", Identifier, nullable=False),
        Column("frontend", Identifier, nullable=False),
        Column("queue_id", Identifier, nullable=False),
        Column("status", Identifier, nullable=False),
        Column("priority", Integer, nullable=False),
        Column("submitted_at", BigInteger, nullable=False),
        Column("started_at", BigInteger),
        Column("finished_at", BigInteger),
        Column("stop_requested", Boolean, nullable=False),
        Column("publishing", Boolean, nullable=False),
        Column("progress", Text),
        Column("idempotency_digest", LargeBinary),
        Column("request_digest", LargeBinary),
        Column("scope", Text),
        Column("successor_id", Identifier),
        Column("request", Text, nullable=False),
        Column("result", Text),
        Column("presets", Text, nullable=False),
        Column("spec", Text),
        Column("files", Text),
    )
    _copy_jobs(table, pipelines, orders)
    op.drop_table("format_1_jobs")
    op.create_index("jobs_by_id", "jobs", ["id"], unique=True)
    op.create_index("jobs_by_status", "jobs", ["status", "frontend", "id"])
    op.create_index("jobs_by_status_and_queue", "jobs", ["status", "queue_id", "id"])
    op.create_index("jobs_by_idempotency", "jobs", ["idempotency_digest"], unique=True)
    op.create_index("jobs_in_turn", "jobs", ["queue_id", "status", text("priority DESC"), "number"])


def _copy_jobs(table: Table, pipelines: dict[str, Pipeline], orders: dict[str, Any]) -> None:
    """In their order of arrival, which the new table's numbers then keep."""
    connection, after = op.get_bind(), -1
    batch = text("SELECT * FROM format_1_jobs WHERE number > :after ORDER BY number LIMIT :limit")
    while rows := connection.execute(batch, {"after": after, "limit": _BATCH}).mappings().all():
        connection.execute(table.insert(), [_job_row(row, pipelines, orders) for row in rows])
        after = rows[-1]["number"]


def _list_inputs(pipelines: dict[str, Pipeline]) -> None:
    """So that a search finds the old jobs too."""
    table = op.create_table(
        "job_inputs",
        Column("job_id", Identifier, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("addresses", Text, nullable=False),
        sqlite_with_rowid=False,
    )

    def listed(request: str) -> dict[str, str]:
        job = loads(request, Job)
        bucket = pipelines.get(job.pipeline_id, Pipeline()).input_bucket
        addresses = "\n".join(f"{bucket}/{each.key}" for each in job.inputs)
        return {"job_id": job.id, "addresses": addresses.replace("\0", "")}

    connection, after = op.get_bind(), ""
    batch = text("SELECT id, request FROM jobs WHERE id > :after ORDER BY id LIMIT :limit")
    while rows := connection.execute(batch, {"after": after, "limit": _BATCH}).all():
        connection.execute(table.insert(), [listed(row.request) for row in rows])
        after = rows[-1].id


def _job_row(old: Any, pipelines: dict[str, Pipeline], orders: dict[str, Any]) -> dict[str, object]:
    order = orders.get(old["id"])
    request = json.dumps(order["job"]) if order else old["job"]
    job = loads(request, Job)
    pipeline = (
        loads(dumps(order["pipeline"]), Pipeline) if order else pipelines.get(job.pipeline_id)
    )
    digest = old["idempotency_digest"]  # it held across pipelines
    row = {name: old[name] for name in _KEPT} | {
        "idempotency_digest": digest and idempotency_digest(job.pipeline_id, bytes(digest)),
        "frontend": _FRONTEND,
        "queue_id": job.pipeline_id,
        "submitted_at": job.timing.submit_time_millis,
        "started_at": job.timing.start_time_millis,
        "request": request,  # keys that were generated stay in it, as if they had been given
        **dict.fromkeys(("progress", "result", "spec", "files")),
    }
    if job.timing.start_time_millis is None:
        return row
    spec = None
    if pipeline:
        resolved = ResolvedJob(job, pipeline, loads(old["presets"], dict[str, Preset]))
        spec = translate(resolved, context.config.attributes["settings"])
    result, files = _result(job, spec)
    if old["progress"]:
        row["progress"] = dumps(Progress(loads(old["progress"], dict)["Percent"])).decode()
    documents = {"result": result, "spec": spec, "files": files}
    return row | {name: dumps(value).decode() for name, value in documents.items() if value}


def _result(job: Job, spec: JobSpec | None) -> tuple[JobResult, list[StoredFile]]:
    """Without a spec, which takes the pipeline, the files cannot be named."""
    inputs = tuple(map(_input, job.inputs))
    if job.status not in ("Complete", "Error"):
        return JobResult(inputs), []
    outputs, manifests, files = [], [], []
    for index, output in enumerate(job.outputs):
        own = list(_files(job, spec, index)) if spec and output.status == "Complete" else []
        opened = next((file for file in own if file.role == "playlist"), own[0] if own else None)
        outputs.append(_output(output, opened))
        files += own
    for index, playlist in enumerate(job.playlists):
        if (failure := _failure(playlist)) or not spec:
            manifests.append(ManifestResult(failure=failure))
            continue
        manifest = spec.manifests[index]
        keys, kind = names.manifest_keys(manifest), _MANIFEST_TYPES[manifest.format]
        manifests.append(ManifestResult(key=keys[-1], content_type=kind))
        files += (StoredFile(manifest.destination.bucket, k, kind, "manifest", index) for k in keys)
    return JobResult(inputs, {}, tuple(outputs), tuple(manifests)), files


def _input(source: JobInput) -> InputResult | None:
    if not (found := source.detected_properties):
        return None
    return InputResult(
        file_size=found.file_size or 0,
        duration=Fraction(found.duration_millis or 0, 1000),
        size=Size(found.width, found.height) if found.width and found.height else None,
        frame_rate=Fraction(found.frame_rate) if found.frame_rate else None,
    )


def _output(output: JobOutput, opened: StoredFile | None) -> OutputResult:
    if failure := _failure(output):
        return OutputResult(failure=failure)
    detail = output.status_detail
    return OutputResult(
        warnings=(JobWarning(WarningKind.OTHER, detail),) if detail else (),
        key=opened.key if opened else "",
        content_type=opened.content_type if opened else "",
        file_size=output.file_size or 0,
        duration=Fraction(output.duration_millis or 0, 1000),
        size=Size(output.width, output.height) if output.width and output.height else None,
        frame_rate=Fraction(output.frame_rate) if output.frame_rate else None,
        colour_conversion=_CONVERSIONS.get(output.applied_color_space_conversion),
    )


def _failure(part: JobOutput | Playlist) -> Failure | None:
    """Takes the message apart by its template, so that it is rendered as it stood."""
    if part.status != "Error":
        return None
    number, id, message = (part.status_detail or "").split(" ", 2)
    entry, pattern = JOB_ERRORS[int(number)], ""
    for words, field, _, _ in Formatter().parse(entry.message):
        pattern += re.escape(words)
        if field:
            pattern += f"(?P={field})" if f"<{field}>" in pattern else f"(?P<{field}>.*?)"
    pattern += "(?: (?P<cause>.*))?" if pattern else "(?P<cause>.*)"
    match = re.fullmatch(pattern, message, re.DOTALL)
    assert match, f"error {number} has lost the wording that format 1 stored"
    fields = match.groupdict("")
    if "field" in fields:
        fields["use"] = _USES[fields.pop("field")]
    return Failure(entry.faults[0], fields.pop("cause"), fields, id.removesuffix(":"))


def _files(job: Job, spec: JobSpec, index: int) -> Iterator[StoredFile]:
    """Format 1 kept no list, so this has every file that the output is likely to have written."""
    output, made = spec.outputs[index], job.outputs[index]
    seconds = Fraction(made.duration_millis or 0, 1000)
    layout = OutputPlan(
        index=index,
        names=output.names,
        container=output.container,
        cuts=(),
        video="video" if made.width else None,
    )
    segments = math.ceil(seconds / output.segment_duration) if output.segment_duration else 1

    def stored(
        to: Destination, key: str, kind: str, role: FileRole, time: Fraction | None = None
    ) -> StoredFile:
        encrypted = bool(to.encryption and to.encryption.key) and role != "playlist"
        encrypted |= role == "media" and output.protection is not None
        return StoredFile(to.bucket, key, kind, role, index, encrypted, time)

    for key in dict.fromkeys(names.media_key(layout, n) for n in range(segments)):
        yield stored(output.destination, key, names.content_type(layout), "media")
    for key in names.first_keys(layout)[1:]:
        yield stored(output.destination, key, names.HLS_TYPE, "playlist")
    for wanted in output.captions.outputs if output.captions else ():
        if wanted.format == "webvtt":
            for language in {file.language or "und" for file in find(spec, CaptionFile)}:
                for key, kind in _webvtt(wanted.name.format(language=language), output, segments):
                    yield stored(wanted.destination, key, kind, "caption")
    stills = output.still_destination or output.destination
    if spec.poster and made.width:
        yield stored(stills, spec.poster.name.format(), "image/jpeg", "poster")
    if (thumbnails := output.thumbnails) and made.width and made.height:
        # The input's rotation was not kept, and the output's shape is the best sign of it.
        size = lay_out(Size(made.width, made.height), thumbnails.sizing)[0].frame
        kind = "image/png" if thumbnails.format == "png" else "image/jpeg"
        # Less a little, since a thumbnail needs a frame that starts at its time.
        for n in range(max(seconds - Fraction(1, 5), Fraction(0)) // thumbnails.interval + 1):
            key = thumbnails.name.format(number=n + 1, width=size.width, height=size.height)
            yield stored(stills, key, kind, "thumbnail", n * thumbnails.interval)


def _webvtt(stem: str, output: OutputSpec, segments: int) -> list[tuple[str, str]]:
    if not output.names.playlist:
        return [(f"{stem}.vtt", "text/vtt")]
    parts = [(f"{stem}{number:05}.vtt", "text/vtt") for number in range(segments)]
    return [*parts, (f"{stem}.m3u8", names.HLS_TYPE)]
