"""A job's inputs."""

from reelastic.frontends.mediaconvert.translate.reader import (
    HONOURED,
    Job,
    Node,
    Rules,
    each,
)
from reelastic.outbound import url_location
from reelastic.spec.job import InputSpec
from reelastic.spec.locations import Location

RULES: Rules = {"Input": each(HONOURED, "fileInput audioSelectors")}


def input_specs(job: Job) -> tuple[InputSpec, ...]:
    job.root.need("inputs")
    if not (inputs := job.root.items("inputs")):
        raise job.root.error("Should have at least 1 items", "inputs")
    for node in inputs:
        node.entries("audioSelectors")
    return tuple(InputSpec(location(node, "fileInput")) for node in inputs)


def location(node: Node, name: str) -> Location:
    """The file that a member names."""
    if node.need(name).startswith(("http://", "https://")):
        return url_location(node.need(name))
    bucket, key = s3_address(node, name)
    if not key:
        raise node.error("Names a bucket, and no file in it", name)
    return Location(bucket, key)


def s3_address(node: Node, name: str) -> tuple[str, str]:
    """A key is taken as it is written, and never decoded."""
    scheme, _, rest = node.need(name).partition("://")
    bucket, _, key = rest.partition("/")
    if scheme != "s3" or not bucket:
        raise node.error("Must have the form s3://BUCKET/KEY", name)
    return bucket, key
