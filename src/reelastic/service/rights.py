"""What an access key may do."""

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
        raise ApiError(Refusal.NOT_ALLOWED, key=key.id, action=action, resource=resource)
