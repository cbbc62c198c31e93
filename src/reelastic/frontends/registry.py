"""The front ends, by the name that a job's row holds."""

from reelastic.frontends.elastictranscoder.frontend import NAME, ElasticTranscoder
from reelastic.service.jobs import Frontend
from reelastic.settings import Settings


def frontends(settings: Settings) -> dict[str, Frontend]:
    return {NAME: ElasticTranscoder(settings)}
