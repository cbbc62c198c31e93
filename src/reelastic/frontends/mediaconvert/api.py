"""This API's routes, as the model has them, and the operation that answers each."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from reelastic.frontends.mediaconvert import model
from reelastic.frontends.mediaconvert.api_errors import error_reply
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import action
from reelastic.frontends.mediaconvert.operations import jobs, queues, tags
from reelastic.frontends.mediaconvert.operations.probing import Prober
from reelastic.frontends.mediaconvert.operations.saved import PRESETS, TEMPLATES
from reelastic.frontends.mediaconvert.operations.submission import create_jobs
from reelastic.frontends.mediaconvert.shapes import checked
from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.refusals import decode_body, invalid
from reelastic.service import rights
from reelastic.service.api import Api, Batched, Request, Route, Single
from reelastic.service.context import Context


def _describe_endpoints(context: Context, request: Request) -> Document:
    """Clients send all that follows to this address, so it is the one by which they came."""
    rights.require(request.key, action("DescribeEndpoints"))
    host = request.headers.get("host", "")
    public = urlsplit(context.settings.public_url or "")
    forwarded = request.headers.get("x-forwarded-proto", "").partition(",")[0]
    secure = "https" in (forwarded, public.scheme if public.netloc == host else "")
    return {"endpoints": [{"url": f"{'https' if secure else 'http'}://{host}"}]}


def _refuse(name: str, context: Context, request: Request) -> None:
    raise invalid(f"Reelastic does not support the operation {name}.")


HANDLERS: dict[str, Single | Batched] = {
    "DescribeEndpoints": Single("read", _describe_endpoints),
    "Probe": Single("outside", Prober().probe),
    "CreateJob": Batched(create_jobs),
    "GetJob": Batched(jobs.get_jobs),
    "ListJobs": Single("read", jobs.list_jobs),
    "SearchJobs": Single("outside", jobs.search_jobs),  # slow enough to hold up other reads
    "CancelJob": Single("write", jobs.cancel_job),
    "CreateQueue": Single("write", queues.create_queue),
    "GetQueue": Single("read", queues.get_queue),
    "UpdateQueue": Single("write", queues.update_queue),
    "ListQueues": Single("read", queues.list_queues),
    "DeleteQueue": Single("write", queues.delete_queue),
    "TagResource": Single("write", tags.tag_resource),
    "UntagResource": Single("write", tags.untag_resource),
    "ListTagsForResource": Single("write", tags.list_tags),
}
for _saved in (PRESETS, TEMPLATES):
    HANDLERS |= {
        f"Create{_saved.shape}": Single("write", _saved.create),
        f"Get{_saved.shape}": Single("read", _saved.get),
        f"Update{_saved.shape}": Single("write", _saved.update),
        f"List{_saved.shape}s": Single("read", _saved.page),
        f"Delete{_saved.shape}": Single("write", _saved.delete),
    }


def _parse(shape: str, outside: list[str], body: bytes, params: Mapping[str, str]) -> Any:
    """`outside` are the members that travel in the path or the query."""
    members = decode_body(body) if body else {}
    if isinstance(members, dict):
        members |= {name: params[name] for name in outside if name in params}
    try:
        return checked(shape, members)
    except BadSetting as error:
        raise invalid(str(error)) from None


def _about(operation: str, message: Any) -> dict[str, str]:
    id = message.get("job", message).get("id")
    return {"job_id": id} if id else {}


def api() -> Api:
    routes = []
    for name, operation in model.service_model()["operations"].items():
        http, shape = operation["http"], operation["input"]["shape"]
        members = model.service_model()["shapes"][shape]["members"].values()
        outside = [member["locationName"] for member in members if "location" in member]
        routes.append(
            Route(
                action(name),
                http["method"],
                http["requestUri"],
                http["responseCode"],
                partial(_parse, shape, outside) if name in HANDLERS else lambda *_: {},
                HANDLERS.get(name) or Single("read", partial(_refuse, name)),
            )
        )
    return Api(routes, error_reply, _about)
