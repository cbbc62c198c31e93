"""Makes access keys, whose rights are named after the front ends' operations."""

import fnmatch
from collections.abc import Collection

from reelastic.db import keys, queues
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.wire.operations import OPERATIONS
from reelastic.refusals import Refusal, invalid
from reelastic.service.context import Context
from reelastic.service.keys import new_key_id, new_secret
from reelastic.service.rights import READ_METRICS
from reelastic.spec.times import now_millis

ACTIONS = frozenset({*OPERATIONS, READ_METRICS})

# These reach past a key's own pipelines: an update can point one at any bucket or topic.
FAR_REACHING = frozenset(
    {"CreatePipeline", "UpdatePipeline", "UpdatePipelineNotifications"}
    | {"DeletePreset", "TestRole", READ_METRICS}
)


def create_key(
    context: Context,
    name: str = "",
    actions: Collection[str] = (),
    pipeline_ids: Collection[str] = (),
) -> AccessKey:
    """No actions or no pipelines means all, but far-reaching actions must then be named."""
    if not name.isprintable():
        raise invalid("A key's name must be printable text.")
    key = AccessKey(
        new_key_id(),
        new_secret(),
        name,
        _granted(actions, limited=bool(pipeline_ids)),
        frozenset(pipeline_ids) or None,
        now_millis(),
    )
    with context.database.writing() as connection:
        for pipeline_id in pipeline_ids:
            if queues.find_queue(connection, pipeline_id) is None:
                raise context.refusal(Refusal.PIPELINE_NOT_FOUND, id=pipeline_id)
        keys.insert_key(connection, key)
    return key


def _granted(patterns: Collection[str], limited: bool) -> frozenset[str] | None:
    implied = ACTIONS - FAR_REACHING if limited else ACTIONS
    if not patterns:
        return implied if limited else None
    granted: set[str] = set()
    for pattern in (each.removeprefix("elastictranscoder:") for each in patterns):
        matches = [pattern] if pattern in ACTIONS else fnmatch.filter(implied, pattern)
        if not matches:
            raise invalid(f"'{pattern}' is no action. Choose from {', '.join(sorted(ACTIONS))}.")
        granted.update(matches)
    return frozenset(granted)
