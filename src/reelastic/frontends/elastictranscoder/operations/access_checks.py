"""Whether a role reaches its buckets and topics, and how far away they are."""

from concurrent.futures import ThreadPoolExecutor, wait

from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.rules.pipelines import region_warnings
from reelastic.frontends.elastictranscoder.warnings import pipeline_warning
from reelastic.frontends.elastictranscoder.wire.messages import TestRoleRequest, TestRoleResponse
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline, PipelineWarning
from reelastic.notify.routes import route_of
from reelastic.service.context import Context
from reelastic.service.rights import require
from reelastic.settings import Settings
from reelastic.storage.bucket import each
from reelastic.storage.buckets import bucket_problem, bucket_region

_TOPIC_LEADS_NOWHERE = 6009
_REGION_SECONDS = 3  # a warning is not worth a longer wait


def test_role(context: Context, key: AccessKey, request: TestRoleRequest) -> TestRoleResponse:
    require(key, "TestRole")
    role = request.role
    buckets = _distinct(request.input_bucket, request.output_bucket)
    topics = _distinct(*request.topics)

    def complaint(target: tuple[str, str]) -> str | None:
        kind, name = target
        problem = (
            bucket_problem(context.settings, name, role, write=name == request.output_bucket)
            if kind == "bucket"
            else context.sender.topic_problem(name, role)
        )
        return problem and f"The role {role} does not have access to the {kind}: {name}. {problem}"

    targets = [("bucket", name) for name in buckets] + [("topic", name) for name in topics]
    messages = list(filter(None, each(complaint, targets)))
    return TestRoleResponse(success="false" if messages else "true", messages=messages)


def pipeline_warnings(settings: Settings, pipeline: Pipeline) -> list[PipelineWarning]:
    topics = pipeline.notifications
    return region_warnings(pipeline, settings.region, _bucket_regions(settings, pipeline)) + [
        pipeline_warning(_TOPIC_LEADS_NOWHERE, topic=topic)
        for topic in _distinct(topics.progressing, topics.completed, topics.warning, topics.error)
        if route_of(settings, topic) is None
    ]


def _bucket_regions(settings: Settings, pipeline: Pipeline) -> dict[str, str]:
    names = _distinct(
        pipeline.input_bucket, pipeline.content_config.bucket, pipeline.thumbnail_config.bucket
    )
    pool = ThreadPoolExecutor(len(names))
    asked = {pool.submit(bucket_region, settings, name, pipeline.role): name for name in names}
    pool.shutdown(wait=False)
    answered = wait(asked, _REGION_SECONDS).done
    return {asked[answer]: region for answer in answered if (region := answer.result())}


def _distinct(*names: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))
