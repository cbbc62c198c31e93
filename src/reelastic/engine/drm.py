"""Gets a job's content keys from SPEKE servers, and has an output's samples encrypted."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from uuid import NAMESPACE_URL, UUID, uuid5

from msgspec.structs import replace

from reelastic import aws, outbound
from reelastic.engine.context import JobContext
from reelastic.engine.sandbox import calls
from reelastic.packaging import cpix
from reelastic.packaging.text import printable
from reelastic.retry import Backoff
from reelastic.spec.captions import EmbeddedCaptions
from reelastic.spec.drm import KeyServer, KeyUsage, SampleEncryption
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import HlsAes, JobSpec, OutputSpec
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.rendition import Rendition
from reelastic.spec.streaming import ContainerOptions
from reelastic.spec.tasks import TaskResult
from reelastic.storage.keys import sealed_key
from reelastic.storage.sealed_urls import unseal_url

_API_GATEWAY = re.compile(r".+\.execute-api\.([a-z0-9-]+)\.(?:vpce\.)?amazonaws\.com(?:\.cn)?")
_LARGEST_REPLY = 2**20
_DENIALS = (401, 403)  # their text is not shown: API Gateway's repeats the session token
_COMPLAINTS = (400, 409, 422)  # SPEKE has the server say what is wrong
_LONGEST_COMPLAINT = 200


def with_served_keys(job: JobContext, plan: Plan) -> JobSpec:
    """Each output gets the key for its tracks, sealed. Each request is made once."""
    outputs = list(job.spec.outputs)
    replies: dict[KeyServer, Mapping[str, cpix.ServedKey]] = {}
    for planned in plan.outputs:
        output = outputs[planned.index]
        if not (server := output.key_server):
            continue
        if not (usage := _usage(server, plan, planned)):
            outputs[planned.index] = replace(output, protection=None)
            continue
        if server not in replies:
            replies[server] = job.cancel.wait_for(partial(_fetch, job, server))
        outputs[planned.index] = _keyed(job, output, replies[server][usage.label])
    return replace(job.spec, outputs=tuple(outputs))


def _usage(server: KeyServer, plan: Plan, output: OutputPlan) -> KeyUsage | None:
    if output.video:
        size = plan.video[output.video].size
        fits = (u for u in server.usages if u.video and u.video.holds(size.width * size.height))
    else:
        channels = max(plan.audio[name].channels for name in output.audio)
        fits = (u for u in server.usages if u.audio and u.audio.holds(channels))
    return next(fits, None)


def _keyed(job: JobContext, output: OutputSpec, served: cpix.ServedKey) -> OutputSpec:
    protection, iv = output.protection, served.iv
    assert output.key_server and protection
    if isinstance(protection, HlsAes):
        [hls] = [system.hls for system in served.systems if system.hls]
        key = sealed_key(job.settings, served.plain, iv)
        protection = HlsAes(key, hls.uri, protection.list_iv, hls.format, hls.versions)
    elif isinstance(protection, SampleEncryption):
        if not (iv or protection.list_iv or output.container == "fmp4"):
            cause = "It gave no explicitIV, so give an IV, or have the playlist list it."
            raise _failure(output.key_server, cause)
        key = sealed_key(job.settings, served.plain, iv or UUID(served.key_id).bytes)
        protection = replace(protection, key=key, key_id=served.key_id, systems=served.systems)
    return replace(output, protection=protection)


def _fetch(job: JobContext, server: KeyServer) -> dict[str, cpix.ServedKey]:
    # SPEKE wants the same ID for the same content. So a job that runs again gets its keys again.
    content = f"{outbound.public_url(server.url)}/{server.content_id}/{server.scheme}"
    key_ids = {u.label: str(uuid5(NAMESPACE_URL, f"{content}/{u.label}")) for u in server.usages}
    body = cpix.request(server, key_ids)
    try:
        endpoint = outbound.allowed(job.settings, unseal_url(job.settings, server.url))
        reply = Backoff(timeout=job.settings.retry_seconds).run(
            lambda: _post(job, endpoint, server.version, body),
            lambda error: outbound.is_transient(error) or aws.is_transient(error),
        )
        return cpix.read_reply(reply, server, key_ids)
    except JobError as error:
        raise _failure(server, error.failure.message) from None
    except cpix.BadReply as error:
        raise _failure(server, str(error)) from None
    except aws.FAULTS as error:
        raise _failure(server, aws.describe(error, "API Gateway")) from None


def _post(job: JobContext, endpoint: outbound.Endpoint, version: int, body: bytes) -> bytes:
    job.cancel.check()
    headers = {"Content-Type": "application/xml"}
    if version == 2:
        headers["X-Speke-Version"] = "2.0"
    remedy = "Check the credentials in its URL. Only API Gateway's own host names get SigV4."
    # No other host is shown the role's credentials.
    if gateway := _API_GATEWAY.fullmatch(endpoint.url.host or ""):
        role, url = job.spec.role, endpoint.url.url
        headers = aws.signed(job.settings, "execute-api", role, gateway[1], url, headers, body)
        remedy = "Check its path, and that the job's role is allowed execute-api:Invoke."
    answered = (*_DENIALS, *_COMPLAINTS)
    with endpoint.connect() as client, client.request("POST", headers, body, answered) as reply:
        data: bytes = reply.read(_LARGEST_REPLY + 1)
        if reply.length_remaining and len(data) <= _LARGEST_REPLY:
            raise client.broken_off()
    if reply.status in _DENIALS:
        raise cpix.BadReply(f"It answered {reply.status}. {remedy}")
    if reply.status in _COMPLAINTS:
        said = printable(data.decode(errors="replace")).strip()
        # A document may be the reply as far as it got, with keys in it.
        said = "" if "<" in said else said[:_LONGEST_COMPLAINT]
        raise cpix.BadReply(f"It answered {reply.status}. {said}".strip())
    if len(data) > _LARGEST_REPLY:
        raise cpix.BadReply(f"Its reply has more than {_LARGEST_REPLY} bytes.")
    return data


def _failure(server: KeyServer, cause: str) -> JobError:
    return JobError(Fault.KEY_SERVER, cause, url=outbound.url_location(server.url).address)


def encrypted(
    job: JobContext,
    plan: Plan,
    output: OutputPlan,
    results: Sequence[TaskResult],
    folder: Path,
    captions: EmbeddedCaptions,
    rendition: Rendition,
) -> Rendition:
    """`rendition` was assembled from the arguments before it."""
    settings, seconds = job.spec.outputs[output.index].protection, float(rendition.duration)
    assert isinstance(settings, SampleEncryption)
    mp4 = rendition
    if output.container != "fmp4":
        copy = replace(
            output,
            index=len(job.spec.outputs) + output.index,  # so that it has a folder of its own
            container="mp4",
            container_options=ContainerOptions(moov_first=False),
            streaming=None,
        )
        mp4 = job.call(seconds, calls.assemble, plan, copy, results, folder, captions)
    tracks, key = bool(output.video) + len(output.audio), job.keys.unwrap(settings.key)
    memory = job.settings.task_memory_bytes
    return job.call(
        seconds, calls.encrypt_samples, rendition, mp4, tracks, settings, key, folder, memory
    )
