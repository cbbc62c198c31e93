"""Uploading a file and starting a job."""

import threading
from typing import NamedTuple

from starlette.responses import JSONResponse, Response

from reelastic.console import starting, uploads
from reelastic.console.presets import some_presets
from reelastic.console.visit import Visit, redirect
from reelastic.frontends.elastictranscoder.api_errors import error_reply
from reelastic.frontends.elastictranscoder.operations.pipelines import find_pipeline
from reelastic.frontends.elastictranscoder.operations.submission import create_job
from reelastic.frontends.elastictranscoder.rules.drafts import short_stem
from reelastic.frontends.elastictranscoder.system_presets import current_presets, find_preset
from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.service import rights

_UPLOADS_AT_ONCE = 8  # each holds one of the threads that pages need too


class Recipe(NamedTuple):
    title: str
    about: str
    presets: tuple[str, ...]
    playlist: str | None = None


_RECIPES = {
    "mp4": Recipe("MP4", "H.264 up to 720p. Plays everywhere.", ("Generic 720p",)),
    "webm": Recipe("WebM", "VP9 up to 720p. Smaller files.", ("Webm VP9 720p",)),
    "mp3": Recipe("MP3", "The sound alone, at 192 kbit/s.", ("Audio MP3 192k",)),
    "hls": Recipe("HLS", "A stream in three sizes.", ("HLS 2M", "HLS 1M", "HLS 400k"), "hls"),
    "dash": Recipe(
        "DASH",
        "A stream in two sizes, and sound.",
        ("MPEG-Dash Video 2.4M", "MPEG-Dash Video 600k", "MPEG-Dash Audio 128k"),
        "dash",
    ),
}


class Uploads:
    def __init__(self) -> None:
        self._places = threading.Semaphore(_UPLOADS_AT_ONCE)

    def receive(self, visit: Visit) -> Response:
        headers = visit.request.headers
        # The HTTP parser then holds the body to this length.
        if "content-length" not in headers or "transfer-encoding" in headers:
            raise invalid("An upload must say its length.")
        pipeline_id, name = visit.query("pipeline") or "", visit.query("name") or ""
        if not self._places.acquire(blocking=False):
            raise ApiError(Refusal.UNAVAILABLE, "Too many uploads are under way; try again soon.")
        try:
            size = int(headers["content-length"])
            key = uploads.store_upload(
                visit.context, visit.key, pipeline_id, name, size, visit.body()
            )
        finally:
            self._places.release()
        return JSONResponse({"key": key}, 201)


def form(visit: Visit, refusal: ApiError | None = None) -> Response:
    rights.require(visit.key, "CreateJob")
    settings = visit.context.settings
    listed = some_presets(visit)[0] if visit.may("ListPresets") else []
    presets = {preset.id: preset for preset in (*listed, *current_presets(settings))}
    chosen = visit.fields("preset") or visit.request.query_params.getlist("preset")
    return visit.page(
        "new_job",
        error_reply(refusal).status if refusal else 200,
        problem=refusal and refusal.message,
        names=visit.pipeline_names(),
        recipes=_RECIPES,
        presets=presets,
        chosen=chosen,
        largest=uploads.largest_upload(settings),
    )


def create(visit: Visit) -> Response:
    context, pipeline_id, key = visit.context, visit.field("pipeline"), visit.field("key")
    rights.require(visit.key, "CreateJob")
    if recipe := _RECIPES.get(visit.field("recipe")):
        preset_ids = [find_preset(name, context.settings).id for name in recipe.presets]
        playlist = recipe.playlist
    else:
        preset_ids, playlist = visit.fields("preset"), visit.field("playlist")
    folder = f"{short_stem(uploads.plain_name(key))}-{visit.invocation_id[:8]}/"
    try:
        if playlist not in (None, "", "hls", "dash"):
            raise invalid("The playlist must be hls or dash.")
        prefix = visit.field("prefix") or _home(visit, pipeline_id) + folder
        request = starting.file_request(context, pipeline_id, key, preset_ids, playlist, prefix)
        job = create_job(context, visit.key, request, visit.invocation_id).job
    except ApiError as refusal:
        return form(visit, refusal)
    if visit.may("ReadJob"):
        return redirect(f"/jobs/{job.id}")
    return redirect("/jobs/new", done="job")


def _home(visit: Visit, pipeline_id: str) -> str:
    """The folder of the output bucket that the key is limited to, if any."""
    if (scope := visit.key.scope) is None:
        return ""
    with visit.context.database.reading() as connection:
        pipeline = find_pipeline(connection, pipeline_id)
    return (scope.home(pipeline.content_config.bucket) if pipeline else None) or ""
