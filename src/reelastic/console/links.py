"""Signed links: to a job's files, for one's own player, and to upload a file."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from starlette.responses import Response

from reelastic.console import uploads
from reelastic.console.job_view import JobView
from reelastic.console.queues import make_folders
from reelastic.console.visit import Visit
from reelastic.console.wording import explain
from reelastic.frontends.link_rights import require_link
from reelastic.refusals import ApiError, invalid
from reelastic.service import rights
from reelastic.service.links import ACTIONS, Link, expiry, link_url
from reelastic.service.uploads import largest_upload
from reelastic.spec.result import JobRecord, StoredFile

LIFETIMES = {"a day": 86_400, "an hour": 3600, "a week": 7 * 86_400, "a year": 365 * 86_400}

_INDEXES = (".m3u8", ".mpd", ".ismc")
_MEGABYTE = 10**6


class Shared(NamedTuple):
    what: str
    file: StoredFile
    folder: str | None  # that the link opens, where the file lists others
    url: str = ""
    refusal: str = ""


def for_players(visit: Visit, job: JobRecord, view: JobView) -> list[Shared]:
    """One that would open a whole bucket is made only when it is asked for."""
    found = []
    for each in _playable(view):
        if each.folder == "" and not visit.query("whole"):
            found.append(each)
            continue
        file, folder = each.file, each.folder
        try:
            link = Link(
                allow="read",
                access_key=visit.key.id,
                bucket=file.bucket,
                path=file.key if folder is None else folder,
                expires=expiry(_lifetime(visit)),
                role=job.spec.role if job.spec else None,
                hls_keys=file.role == "manifest" and any(f.role == "key" for f in view.files),
            )
            opened = "" if folder is None else file.key.removeprefix(folder)
            found.append(each._replace(url=_signed(visit, link, opened)))
        except (ApiError, ValueError) as error:
            found.append(each._replace(refusal=_reason(error)))
    return found


def upload_form(visit: Visit, status: int = 200, **values: object) -> Response:
    rights.require(visit.key, ACTIONS["upload"])
    shown = {"problem": None, "link": None, "address": None} | values
    return visit.page(
        "upload_link",
        status,
        queues=uploads.open_queues(visit),
        lifetimes=LIFETIMES,
        megabytes=max(largest_upload(visit.context.settings) // _MEGABYTE, 1),
        **shown,
    )


def create_upload(visit: Visit) -> Response:
    try:
        queue, buckets, key = uploads.target(visit)
        name, size = visit.field("name").strip(), visit.field("megabytes")
        if not re.fullmatch("[0-9]{1,9}", size):
            raise invalid("Give the largest size as a whole number of megabytes.")
        link = Link(
            allow="upload",
            access_key=key.id,
            bucket=buckets.input,
            path=name if "/" in name else uploads.new_key(key, buckets.input, name),
            expires=expiry(_lifetime(visit)),
            role=buckets.role,
            max_bytes=int(size) * _MEGABYTE,
        )
        address = _signed(visit, link)
    except (ApiError, ValueError) as error:
        return upload_form(visit, 400, problem=_reason(error))
    if not queue.buckets:
        make_folders(visit.context.settings, buckets.input)
    return upload_form(visit, link=link, address=address)


def _playable(view: JobView) -> Iterator[Shared]:
    """The manifests, the outputs that none of them lists, and what a player shows beside them."""
    listed = {each.name for manifest in view.manifests for each in manifest.listed}
    parts = [*view.manifests, *(part for part in view.outputs if part.name not in listed)]
    for part in parts:
        if part.file and not part.file.encrypted and part.file.role != "thumbnail":
            keys = [part.name, *(each.name for each in part.listed)]
            yield Shared(
                part.about, part.file, _folder(keys) if part.name.endswith(_INDEXES) else None
            )
    for what, file in view.extras:
        is_index = file.key.endswith(".vtt" if file.role == "sprites" else _INDEXES)
        if not file.encrypted and (is_index or file.role != "sprites"):
            yield Shared(what, file, _folder([file.key]) if is_index else None)


def _folder(keys: list[str]) -> str:
    """The deepest that holds them all."""
    shared = posixpath.commonprefix(keys)
    return shared[: shared.rfind("/") + 1]


def _lifetime(visit: Visit) -> int:
    return LIFETIMES.get(visit.given("lasts"), LIFETIMES["a day"])


def _signed(visit: Visit, link: Link, file: str = "") -> str:
    require_link(visit.context, visit.key, link)
    origin = f"{'https' if visit.is_secure else 'http'}://{visit.request.url.netloc}"
    return link_url(visit.context.settings.public_url or origin, link, visit.key.secret, file)


def _reason(error: ApiError | ValueError) -> str:
    return explain(error).message if isinstance(error, ApiError) else f"{error}."
