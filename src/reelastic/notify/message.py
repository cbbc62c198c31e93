"""A message to a topic, as a front end hands it over, and the layout of its JSON."""

import json
from datetime import UTC, datetime

from reelastic.spec.values import Value


class Notification(Value, frozen=True, kw_only=True):
    id: str  # the envelope's MessageId: the same for one job and state, however often it is sent
    job_id: str
    topic: str
    role: str  # that publishes to SNS or SQS
    state: str
    subject: str
    message: str
    timestamp: str
    final: bool = False  # it tells how the job ended


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def render(value: object, indent: str = "") -> str:
    """Leaves out members that are null or an empty list or object."""
    if isinstance(value, list):
        return f"[ {', '.join(render(item, indent) for item in value)} ]"
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    members = ",\n".join(
        f"{inner}{render(name)} : {render(member, inner)}"
        for name, member in value.items()
        if member not in (None, [], {})
    )
    return f"{{\n{members}\n{indent}}}"
