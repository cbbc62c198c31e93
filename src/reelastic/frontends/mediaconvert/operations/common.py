"""What several operations share: rights, refusals, tags and pages."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Mapping

import msgspec

from reelastic.db.keys import AccessKey
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import Kind, action, arn
from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.service import rights
from reelastic.service.context import Context
from reelastic.spec.times import now_millis

PAGE_SIZE = 20
BAD_TOKEN = "/nextToken: Is not a token from an earlier page of this list"

_MOST_TAGS, _LONGEST_TAG_KEY, _LONGEST_TAG_VALUE = 50, 128, 256


def require(
    context: Context,
    key: AccessKey,
    operation: str,
    kind: Kind,
    name: str = "*",
    queue_id: str | None = None,
) -> None:
    rights.require(key, action(operation), arn(context.settings, kind, name), queue_id)


def not_found(context: Context, kind: Kind, name: str) -> ApiError:
    return ApiError(Refusal.NOT_FOUND, resource=kind, id=arn(context.settings, kind, name))


def conflict(message: str) -> ApiError:
    return ApiError(Refusal.CONFLICT, message)


def over_quota(what: str, maximum: int, setting: str) -> ApiError:
    return ApiError(Refusal.QUOTA, f"There are {maximum} {what}, the most that {setting} allows.")


def check_tags(tags: Mapping[str, str]) -> None:
    if len(tags) > _MOST_TAGS:
        raise invalid(f"/tags: A resource has at most {_MOST_TAGS} tags")
    for name, value in tags.items():
        if not 0 < len(name) <= _LONGEST_TAG_KEY or len(value) > _LONGEST_TAG_VALUE:
            raise invalid(
                f"/tags: A key has 1 to {_LONGEST_TAG_KEY} characters, and a value at most "
                f"{_LONGEST_TAG_VALUE}"
            )


def check_running(members: Document) -> None:
    """Of the members that a job and a template have beside their settings."""
    if members.get("elementalInferenceSettings"):
        raise invalid(
            "/elementalInferenceSettings: Reelastic does not support Elemental Inference."
        )


def created(members: Document) -> Document:
    """A new custom resource."""
    now = now_millis() // 1000
    return {"type": "CUSTOM", "createdAt": now, "lastUpdated": now} | members


def updated(resource: Document, members: Document) -> Document:
    return resource | members | {"name": resource["name"], "lastUpdated": now_millis() // 1000}


def page_of(resources: Iterable[Document], members: Document) -> tuple[list[Document], Document]:
    """A page of named resources, and the `nextToken` member if another follows.

    A token holds the last place in the order, so that deleting while paging skips nothing.
    """
    by_date = members.get("listBy") == "CREATION_DATE"
    descending = members.get("order", "DESCENDING" if by_date else "ASCENDING") == "DESCENDING"

    def place(resource: Document) -> tuple[int, str]:
        return resource["createdAt"] if by_date else 0, resource["name"]

    ordered = sorted(resources, key=place, reverse=descending)
    if token := members.get("nextToken"):
        try:
            last = msgspec.json.decode(urlsafe_b64decode(token), type=tuple[int, str])
        except (ValueError, msgspec.DecodeError):
            raise invalid(BAD_TOKEN) from None
        ordered = [r for r in ordered if (place(r) < last if descending else place(r) > last)]
    page = ordered[: members.get("maxResults", PAGE_SIZE)]
    if len(page) == len(ordered):
        return page, {}
    return page, {"nextToken": urlsafe_b64encode(msgspec.json.encode(place(page[-1]))).decode()}
