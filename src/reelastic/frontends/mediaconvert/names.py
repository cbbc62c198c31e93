"""The names of the API's operations and resources."""

import re
from typing import Literal

from reelastic.refusals import invalid
from reelastic.settings import Settings

NAME = "mediaconvert"
DEFAULT_QUEUE = "Default"

OPERATIONS = (
    *("DescribeEndpoints", "Probe", "TagResource", "UntagResource", "ListTagsForResource"),
    *("CreateJob", "GetJob", "ListJobs", "SearchJobs", "CancelJob"),
    *(
        operation.format(resource)
        for resource in ("Preset", "JobTemplate", "Queue")
        for operation in ("Create{}", "Get{}", "Update{}", "List{}s", "Delete{}")
    ),
)

Kind = Literal["job", "queue", "preset", "jobTemplate"]

_ARN = re.compile(r"arn:[^:]*:mediaconvert:[^:]*:[^:]*:(job|queue|preset|jobTemplate)s/(.+)")
_LONGEST_NAME = 256


def action(operation: str) -> str:
    """As rights, the log and the metrics name it. Elastic Transcoder's names have no prefix."""
    return f"{NAME}:{operation}"


def arn(settings: Settings, kind: Kind, name: str) -> str:
    return f"arn:aws:mediaconvert:{settings.region}:{settings.account_id}:{kind}s/{name}"


def parse_arn(text: str) -> tuple[str, str] | None:
    """The kind and the name. Any region and account will do: applications have AWS's written in."""
    match = _ARN.fullmatch(text)
    return (match[1], match[2]) if match else None


def name_in(text: str, kind: Kind) -> str:
    """Of a name or an ARN."""
    found = parse_arn(text)
    return found[1] if found and found[0] == kind else text


def check_name(name: str) -> None:
    usable = name.isprintable() and name.strip(" .") and not name.startswith("arn:")
    if not usable or len(name) > _LONGEST_NAME:
        raise invalid(f"/name: Must be printable text of 1 to {_LONGEST_NAME} characters, no ARN")


def queue_id(name: str) -> str:
    """What the scheduler, the metrics and access keys know a queue by. No pipeline has this ID."""
    return f"queues/{name_in(name, 'queue')}"


def queue_name(id: str) -> str:
    return id.removeprefix("queues/")
