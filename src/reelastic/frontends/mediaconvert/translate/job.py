"""A whole job's settings, and the one table of what is supported."""

from collections.abc import Mapping
from typing import Any

from reelastic.frontends.mediaconvert.translate import audio, audio_selectors, groups, inputs, video
from reelastic.frontends.mediaconvert.translate.captions import with_caption_sources
from reelastic.frontends.mediaconvert.translate.reader import (
    HONOURED,
    Job,
    Node,
    Rules,
    check_support,
    each,
    neutral,
)
from reelastic.settings import Settings
from reelastic.spec.job import JobSpec

_RULES: Rules = {
    "JobSettings": {
        **each(HONOURED, "inputs outputGroups followSource timecodeConfig"),
        "adAvailOffset": neutral(0),
    },
}
SUPPORT: Rules = {**_RULES, **inputs.RULES, **groups.RULES, **video.RULES, **audio.RULES}


def translate(
    document: Mapping[str, Any],
    job_id: str,
    role: str,
    submitted_at: int,
    settings: Settings,
    named_after: str | None = None,
) -> JobSpec:
    """Raises BadSetting. The spec's outputs are in the order of the groups and their outputs."""
    check_support(document, "JobSettings", SUPPORT)
    job = Job(Node(document, "JobSettings"), submitted_at, settings, named_after)
    sources = with_caption_sources(inputs.input_specs(job), job)
    outputs, manifests = groups.outputs_and_manifests(job)
    audio_selectors.read_selectors(job)
    leading_input, timecode_start = inputs.leading_input(job), inputs.job_timecode_start(job)
    job.root.require_read(SUPPORT)
    return JobSpec(
        id=job_id,
        inputs=sources,
        outputs=outputs,
        manifests=manifests,
        role=role,
        overwrite=True,
        keep_inputs=True,
        leading_input=leading_input,
        fill_gaps=True,
        timecode_start=timecode_start,
    )
