"""What a run has measured, in the form in which it is saved."""

from pathlib import Path

import msgspec

from benchmarks.figures import Figure
from benchmarks.quality import Quality
from benchmarks.usage import Usage

OURS, PEER = "service", "medium"
# Jobs like the service's, through MediaConvert's API.
SECOND_API, CLEAR, FIXED = "mediaconvert", "clear", "fixed"


class Run(msgspec.Struct):
    usage: Usage
    size: int  # of all its files
    quality: Quality | None = None  # the mean of its renditions


class Comparison(msgspec.Struct):
    group: str
    clip: str
    goal: float
    runs: dict[str, Run]  # by who ran the job
    target: float | None = None  # the VMAF-NEG that was asked for
    renditions: int = 1


class Results(msgspec.Struct):
    machine: str
    comparisons: dict[str, Comparison] = {}
    figures: dict[str, Figure] = {}
    failures: dict[str, str] = {}

    def save(self, path: Path) -> None:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n")


def load_results(path: Path) -> Results:
    return msgspec.json.decode(path.read_bytes(), type=Results)
