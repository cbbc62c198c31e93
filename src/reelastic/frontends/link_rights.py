"""Whether an access key may have a link. A pipeline's buckets are known only to its front end."""

from reelastic.db import queues
from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.frontend import NAME, pipeline_of
from reelastic.frontends.mediaconvert import names
from reelastic.refusals import ApiError, Refusal
from reelastic.service import rights
from reelastic.service.context import Context
from reelastic.service.links import ACTIONS, Link


def require_link(context: Context, key: AccessKey, link: Link) -> None:
    """Asked whenever the link is used. It reads the database, and touches no bucket."""
    action, write = ACTIONS[link.allow], link.allow == "upload"
    resource = f"{link.bucket}/{link.path}."

    def refused(cause: str) -> ApiError:
        return ApiError(Refusal.NOT_ALLOWED, cause, key=key.id, action=action, resource=resource)

    if not rights.may(key, action):
        raise refused("Make a key that has this action.")
    if key.scope and not key.scope.covering(link.bucket, link.path, write=write):
        raise refused("The key is limited to other files.")
    settings = context.settings
    # With no role, a link would reach AWS with the server's own credentials.
    assumed = settings.storage == "s3" and settings.assume_role
    if assumed and not link.role:
        raise refused("The link must name the role that reaches the bucket.")
    if key.pipelines is None:
        return
    if key.scope is None:
        raise refused("Pipelines may share a bucket, so the key must also be limited to files.")
    if not any(_reaches(context, each, link, assumed) for each in key.pipelines):
        raise refused("None of the key's pipelines has this bucket and role.")


def _reaches(context: Context, queue_id: str, link: Link, assumed: bool) -> bool:
    with context.database.reading() as connection:
        queue = queues.find_queue(connection, queue_id)
    if queue is None:
        return queue_id == names.queue_id(names.DEFAULT_QUEUE)  # stored at its first job
    if queue.frontend != NAME:
        return True  # its jobs name their own buckets and role
    pipeline = pipeline_of(queue)
    buckets = {pipeline.input_bucket}
    if link.allow == "read":
        buckets |= {pipeline.content_config.bucket, pipeline.thumbnail_config.bucket}
    return link.bucket in buckets and (link.role == pipeline.role or not assumed)
