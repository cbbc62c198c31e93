"""What an access key may do.

An action of MediaConvert has the prefix `mediaconvert:`. One of Elastic Transcoder has none, so a
key that lists `CreateJob` reaches that API alone.
"""

from hashlib import sha256

from reelastic.db.keys import AccessKey
from reelastic.refusals import ApiError, Refusal

READ_METRICS = "ReadMetrics"


def may(key: AccessKey, action: str, pipeline_id: str | None = None) -> bool:
    return (key.actions is None or action in key.actions) and (
        key.pipelines is None or pipeline_id is None or pipeline_id in key.pipelines
    )


def require(
    key: AccessKey, action: str, resource: str = "*", pipeline_id: str | None = None
) -> None:
    if not may(key, action, pipeline_id):
        named = action if ":" in action else f"elastictranscoder:{action}"
        raise ApiError(Refusal.NOT_ALLOWED, key=key.id, action=named, resource=resource)


def sees(key: AccessKey, queue_id: str) -> bool:
    """Jobs in other queues are answered for as if they did not exist."""
    return key.pipelines is None or queue_id in key.pipelines


def idempotency_digest(queue_id: str, digest: bytes) -> bytes:
    """An idempotency key holds in one queue, so that it can neither block nor reveal another's."""
    return sha256(queue_id.encode() + b"\0" + digest).digest()[:16]
