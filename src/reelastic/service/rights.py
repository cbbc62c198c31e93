"""What an access key may do."""

from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.wire.operations import OPERATIONS
from reelastic.refusals import ApiError, Refusal

READ_METRICS = "ReadMetrics"
ACTIONS = frozenset({*OPERATIONS, READ_METRICS})

# These reach past a key's own pipelines: an update can point one at any bucket or topic.
FAR_REACHING = frozenset(
    {"CreatePipeline", "UpdatePipeline", "UpdatePipelineNotifications"}
    | {"DeletePreset", "TestRole", READ_METRICS}
)


def may(key: AccessKey, action: str, pipeline_id: str | None = None) -> bool:
    return (key.actions is None or action in key.actions) and (
        key.pipelines is None or pipeline_id is None or pipeline_id in key.pipelines
    )


def require(
    key: AccessKey, action: str, resource: str = "*", pipeline_id: str | None = None
) -> None:
    if not may(key, action, pipeline_id):
        raise ApiError(Refusal.NOT_ALLOWED, key=key.id, action=action, resource=resource)
