"""Warnings on outputs, which have no code, and on pipelines, which are saved all the same."""

from reelastic.frontends.elastictranscoder.errors import SERVICE, Entry
from reelastic.frontends.elastictranscoder.wire.pipeline import PipelineWarning
from reelastic.spec.failures import JobWarning, WarningKind

WARNING_CLIP_SHORTENED = (
    "The starting time plus the duration of a clip exceeded the length of the input file. "
    f"{SERVICE} created an output file that is shorter than the specified duration."
)
WARNING_CHANNELS = (
    "The input file for this job contains {found} audio channels and the preset is configured for "
    f"{{wanted}} audio channels. {SERVICE} audio-channel mapping may not result in the desired "
    "audio."
)
WARNING_PEAK_BIT_RATE = (
    "Some individual segment files for this output have a higher bit rate than the average bit "
    "rate of the transcoded media. Playlists including this output will record a higher bit rate "
    "than the rate specified by the preset."
)


_WORDING = {
    WarningKind.CLIP_SHORTENED: WARNING_CLIP_SHORTENED,
    WarningKind.DOWNMIXED: WARNING_CHANNELS,
    WarningKind.PEAK_BIT_RATE: WARNING_PEAK_BIT_RATE,
    WarningKind.NO_AUDIO: "The preset includes audio settings, but the input file has no audio. "
    f"{SERVICE} created an output file without audio.",
}


def warning_message(warning: JobWarning) -> str:
    wording = _WORDING.get(warning.kind)
    return wording.format(**dict(warning.fields)) if wording else warning.text


def _far_from_pipeline(kind: str, detail: str = "") -> Entry:
    return Entry(
        (),
        "Different Regions",
        f"The {kind}{detail} and the pipeline are in different regions, which increases "
        "processing time for jobs in the pipeline and can incur additional charges. To decrease "
        "processing time and prevent cross-regional charges, use the same region for the "
        f"{kind} and the pipeline.",
        f"The {kind}{detail} is outside the server's region.",
        "Use one in the region that REELASTIC_REGION names.",
    )


def _far_topic(event: str) -> Entry:
    return _far_from_pipeline("SNS notification topic", f" for {event} events")


def _far_key(config: str) -> Entry:
    return Entry(
        (),
        "Different Regions",
        f"The AWS KMS key and {config} bucket specified for this pipeline are in different "
        "regions, which causes outputs using s3-aws-kms encryption mode to fail. To use "
        "s3-aws-kms encryption mode, use the same region for the KMS key and the "
        f"{config} bucket.",
        f"The KMS key and the {config} bucket are in different regions.",
        "Give the pipeline a KMS key in the bucket's region.",
    )


PIPELINE_WARNINGS = {
    6000: _far_from_pipeline("input bucket"),
    6001: _far_from_pipeline("ContentConfig bucket"),
    6002: _far_from_pipeline("ThumbnailConfig bucket"),
    6003: _far_topic("Progressing"),
    6004: _far_topic("Warning"),
    6005: _far_topic("Completed"),
    6006: _far_topic("Error"),
    6007: _far_key("ContentConfig"),
    6008: _far_key("ThumbnailConfig"),
    6009: Entry(
        (),
        "Topic Leads Nowhere",
        "The notification topic {topic} has no destination, so its notifications will not be "
        "delivered. Add it to REELASTIC_TOPICS.",
        "The server has nowhere to send this topic's notifications. The original had no such code.",
        "Map the topic to a URL in REELASTIC_TOPICS.",
    ),
}


def pipeline_warning(code: int, **fields: object) -> PipelineWarning:
    return PipelineWarning(code=str(code), message=PIPELINE_WARNINGS[code].message.format(**fields))
