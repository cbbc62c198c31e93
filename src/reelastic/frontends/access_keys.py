"""Makes access keys, whose rights are named after the front ends' operations."""

import fnmatch
from collections.abc import Collection

from reelastic.db import keys, queues
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.wire.operations import OPERATIONS
from reelastic.frontends.mediaconvert import names
from reelastic.refusals import Refusal, invalid
from reelastic.service import links
from reelastic.service.context import Context
from reelastic.service.keys import new_key_id, new_secret
from reelastic.service.rights import READ_METRICS
from reelastic.spec.scope import Scope
from reelastic.spec.times import now_millis

_MEDIACONVERT = frozenset(map(names.action, names.OPERATIONS))
_LINKS = frozenset(links.ACTIONS.values())
ACTIONS = frozenset({*OPERATIONS, READ_METRICS, *_MEDIACONVERT, *_LINKS})

# These reach past a key's own pipelines and queues: an update can point a pipeline at
# any bucket or topic, job templates, which all keys share, name buckets and hosts, and
# MediaConvert's presets go by name, so a new one can take the place of one that others use.
FAR_REACHING = frozenset(
    {"CreatePipeline", "UpdatePipeline", "UpdatePipelineNotifications"}
    | {"DeletePreset", "TestRole", READ_METRICS}
    | set(
        map(names.action, ("CreateQueue", "Probe", "CreatePreset", "UpdatePreset", "DeletePreset"))
    )
    | set(map(names.action, ("UpdateJobTemplate", "DeleteJobTemplate")))
    | set(map(names.action, ("CreateJobTemplate", "ListJobTemplates")))
    | _LINKS
)


def create_key(
    context: Context,
    name: str = "",
    actions: Collection[str] = (),
    pipeline_ids: Collection[str] = (),
    queue_names: Collection[str] = (),
    scope: Scope | None = None,
) -> AccessKey:
    """No actions means all. With any other limit, far-reaching actions must be named."""
    if not name.isprintable():
        raise invalid("A key's name must be printable text.")
    queue_ids = set(map(names.queue_id, queue_names))
    key = AccessKey(
        new_key_id(),
        new_secret(),
        name,
        _granted(actions, bool(pipeline_ids), bool(queue_ids), scope is not None),
        frozenset({*pipeline_ids, *queue_ids}) or None,
        now_millis(),
        scope=scope,
    )
    cipher = context.secret_cipher
    with context.database.writing() as connection:
        for pipeline_id in pipeline_ids:
            if queues.find_queue(connection, pipeline_id) is None:
                raise context.refusal(Refusal.PIPELINE_NOT_FOUND, id=pipeline_id)
        for queue_id in queue_ids - {names.queue_id(names.DEFAULT_QUEUE)}:
            if queues.find_queue(connection, queue_id) is None:
                name = names.queue_name(queue_id)
                raise context.refusal(Refusal.NOT_FOUND, resource="queue", id=name)
        keys.insert_key(connection, cipher, key)
    return key


def _granted(
    patterns: Collection[str], pipelines: bool, queues: bool, scoped: bool
) -> frozenset[str] | None:
    limited = pipelines or queues or scoped
    implied = ACTIONS - FAR_REACHING if limited else ACTIONS
    if scoped:  # these reach only what the scope allows
        implied |= {names.action("Probe"), *_LINKS}
    first, second = implied - _MEDIACONVERT - _LINKS, implied & _MEDIACONVERT
    if not patterns:
        if pipelines != queues:
            return (first if pipelines else second) | (implied & _LINKS)
        return implied if limited else None
    granted: set[str] = set()
    for pattern in (each.removeprefix("elastictranscoder:") for each in patterns):
        # A pattern stays within its API: `*` alone gives nothing of MediaConvert, and no links.
        among = implied - first if pattern.startswith((names.action(""), "links:")) else first
        matches = [pattern] if pattern in ACTIONS else fnmatch.filter(among, pattern)
        if not matches:
            raise invalid(f"'{pattern}' is no action. Choose from {', '.join(sorted(ACTIONS))}.")
        granted.update(matches)
    return frozenset(granted)
