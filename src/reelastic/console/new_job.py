"""Starting a job from a file, or in the place of one that did not complete."""

from starlette.responses import JSONResponse, Response

from reelastic.console import presets, uploads
from reelastic.console.apis import APIS
from reelastic.console.apis.base import Order
from reelastic.console.queues import make_folders
from reelastic.console.rendering import url
from reelastic.console.visit import Visit, redirect
from reelastic.console.wording import explain
from reelastic.db import jobs
from reelastic.frontends.elastictranscoder.rules.drafts import short_stem
from reelastic.refusals import ApiError, invalid
from reelastic.service.uploads import largest_upload
from reelastic.spec.result import JobRecord
from reelastic.spec.scope import climbs

_LONGEST_KEY, _LONGEST_PREFIX = 1024, 255
_RECIPES = {
    "mp4": ("MP4", "H.264. Plays everywhere."),
    "webm": ("WebM", "VP9. Smaller files."),
    "mp3": ("MP3", "The audio alone, at 192 kbit/s."),
    "hls": ("HLS", "A stream, in sizes fitted to the video."),
    "dash": ("DASH", "The same, for DASH players."),
}


def form(visit: Visit, refusal: ApiError | None = None) -> Response:
    earlier = _earlier(visit)
    if earlier and (successor := _successor(visit, earlier)):
        return redirect("/jobs", successor.id)
    if not visit.can_any("create_job"):
        visit.require(next(iter(APIS.values())), "create_job")
    problem = refusal and explain(refusal)
    return visit.page(
        "new_job",
        problem.status if problem else 200,
        problem=problem,
        earlier=earlier,
        queues=uploads.open_queues(visit, earlier),
        recipes=_RECIPES,
        presets=presets.offered("presets", visit),
        templates=presets.offered("templates", visit),
        chosen=visit.fields("preset") or visit.request.query_params.getlist("preset"),
        largest=largest_upload(visit.context.settings),
    )


def create(visit: Visit) -> Response:
    earlier = _earlier(visit)
    try:
        successor = _successor(visit, earlier) if earlier else None
        job_id = successor.id if successor else _start(visit, earlier)
    except ApiError as refusal:
        if visit.is_script:
            raise
        return form(visit, refusal)
    with visit.context.database.reading() as connection:
        job = jobs.find_jobs(connection, [job_id])[job_id]
    readable = visit.can(APIS[job.frontend], "read_job")
    if visit.is_script:
        page = url("/jobs", job_id) if readable else None
        listing = url("/jobs") if "jobs" in visit.sections else None
        return JSONResponse({"page": page, "list": listing}, 201)
    return redirect("/jobs", job_id) if readable else redirect("/jobs/new", notice="job")


def _start(visit: Visit, earlier: JobRecord | None) -> str:
    context, (queue, buckets, key) = visit.context, uploads.target(visit, earlier)
    api, recipe = queue.api, visit.field("recipe") or ("same" if earlier else "")
    input_key, prefix, replaced = visit.field("key"), visit.field("prefix"), 0
    if earlier:
        inputs = api.inputs(earlier)
        numbers = {str(n): n for n in range(len(inputs))}
        replaced = numbers.get(visit.field("input"), 0)
        if recipe != "same" and not input_key:
            own = inputs[replaced]
            input_key = own if queue.buckets else own.removeprefix(f"{buckets.input}/")
    elif not input_key:
        raise invalid("Choose a file, or give the key of one in the input bucket.")
    stem = short_stem(uploads.plain_name(input_key))
    repeated = earlier if recipe == "same" else None
    if not (repeated and prefix == api.earlier(repeated).prefix):
        home = (key.scope and key.scope.home(buckets.output)) or ""
        prefix = _folder(prefix) or ("" if repeated else f"{home}{stem}-{visit.invocation_id[:8]}/")
    if len(input_key) > _LONGEST_KEY or len(prefix) > _LONGEST_PREFIX:
        raise invalid(f"A key has at most {_LONGEST_KEY} characters, a prefix {_LONGEST_PREFIX}.")
    order = Order(
        queue_id=queue.id,
        buckets=buckets,
        input_key=input_key,
        stem=stem,
        prefix=prefix,
        recipe=recipe,
        presets=visit.fields("preset"),
        playlist=visit.field("playlist"),
        template=visit.field("template"),
        replaced=replaced,
        token=visit.invocation_id,
    )
    if not queue.buckets and key.scope is None:
        make_folders(context.settings, buckets.output)
    job_id = (
        api.repeat(context, key, repeated, order) if repeated else api.start(context, key, order)
    )
    if earlier:
        with context.database.writing() as connection:
            jobs.set_successor(connection, earlier.id, job_id)
    return job_id


def _earlier(visit: Visit) -> JobRecord | None:
    """The job that is being run again, if any."""
    if not visit.id:
        return None
    job = visit.job("read_job")
    visit.require(APIS[job.frontend], "create_job", job.queue_id)
    if job.status not in ("Error", "Canceled"):
        raise invalid("Only a job that failed or was canceled can be run again.")
    return job


def _successor(visit: Visit, job: JobRecord) -> JobRecord | None:
    with visit.context.database.reading() as connection:
        return jobs.find_successor(connection, job.id)


def _folder(prefix: str) -> str:
    """In the one spelling that a browser leaves as it is."""
    if climbs(prefix := prefix.strip()):
        raise invalid("The output folder lies within the bucket, so it cannot hold “..”.")
    return "".join(f"{part}/" for part in prefix.split("/") if part not in ("", "."))
