"""What an access key may do.

An action of MediaConvert has the prefix `mediaconvert:`. One of Elastic Transcoder has none, so a
key that lists `CreateJob` reaches that API alone.
"""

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
