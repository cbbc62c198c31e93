"""A message to a topic, as a front end hands it over."""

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
