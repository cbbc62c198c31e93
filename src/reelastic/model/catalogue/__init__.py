"""Every error and warning, with its message, cause, remedy and whether to retry.

The API, job statuses, `reelastic errors` and docs/errors.md all read from here.
"""

from reelastic.model.catalogue.api import API_ERRORS, ApiCode
from reelastic.model.catalogue.captions import CAPTION_ERRORS
from reelastic.model.catalogue.entry import Entry
from reelastic.model.catalogue.inputs import INPUT_ERRORS
from reelastic.model.catalogue.jobs import GENERAL_ERRORS
from reelastic.model.catalogue.keys import KEY_ERRORS
from reelastic.model.catalogue.refusals import Refusal
from reelastic.model.catalogue.warnings import (
    PIPELINE_WARNINGS,
    WARNING_CHANNELS,
    WARNING_CLIP_SHORTENED,
    WARNING_PEAK_BIT_RATE,
    pipeline_warning,
)

JOB_ERRORS: dict[int, Entry] = dict(
    sorted((GENERAL_ERRORS | INPUT_ERRORS | KEY_ERRORS | CAPTION_ERRORS).items())
)

__all__ = [
    "API_ERRORS",
    "JOB_ERRORS",
    "PIPELINE_WARNINGS",
    "WARNING_CHANNELS",
    "WARNING_CLIP_SHORTENED",
    "WARNING_PEAK_BIT_RATE",
    "ApiCode",
    "Entry",
    "Refusal",
    "pipeline_warning",
]
