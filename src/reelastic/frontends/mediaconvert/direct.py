"""A job's settings, run at once on local files with no server."""

from collections.abc import Sequence
from itertools import chain

from reelastic.frontends.mediaconvert.merging import merged, outputs_of, with_presets
from reelastic.frontends.mediaconvert.model import Document
from reelastic.frontends.mediaconvert.names import name_in
from reelastic.frontends.mediaconvert.shapes import checked, wire_form
from reelastic.frontends.mediaconvert.system import preset_from_name, system_presets
from reelastic.frontends.mediaconvert.translate.job import translate
from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.refusals import invalid
from reelastic.settings import Settings
from reelastic.spec.job import JobSpec
from reelastic.spec.locations import Location
from reelastic.spec.times import new_id, now_millis

_FROM_FILE = ("settings", "role", "queue", "priority", "userMetadata", "statusUpdateInterval")
_DEFAULT_AUDIO = {"audioSelectors": {"Audio Selector 1": {"defaultSelection": "DEFAULT"}}}


def request_from(saved: Document) -> Document:
    """CreateJob's members, from an exported job or template, or settings alone. Raises ApiError."""
    whole = {"Settings", "settings"} & saved.keys()
    members = wire_form("CreateJobRequest", saved if whole else {"settings": saved})
    given = {name: members[name] for name in _FROM_FILE if members.get(name) is not None}
    return checked_request({"role": ""} | given)


def checked_request(members: Document) -> Document:
    try:
        document: Document = checked("CreateJobRequest", members)
    except BadSetting as error:
        raise invalid(str(error)) from None
    return document


def settings_from(saved: Document) -> Document:
    """With system presets filled in. Raises ApiError."""
    document = request_from(saved)["settings"]
    presets = {}
    for named in {output["preset"] for output in outputs_of(document) if "preset" in output}:
        name = name_in(named, "preset")
        if not (preset := system_presets().get(name) or preset_from_name(name)):
            raise invalid(f"{named} is not a system preset; put its settings into the output.")
        presets[named] = preset["settings"]
    return with_presets(document, presets)


def fitted_ladder(destination: str, segment_seconds: int, *, hls: bool, dash: bool) -> Document:
    """Settings for a CMAF stream whose rungs follow its input."""
    h264 = {
        "codecProfile": "HIGH",
        "rateControlMode": "QVBR",
        "qualityTuningLevel": "MULTI_PASS_HQ",
    }
    aac = {"bitrate": 128_000, "sampleRate": 48_000, "codingMode": "CODING_MODE_2_0"}
    video = {"videoDescription": {"codecSettings": {"codec": "H_264", "h264Settings": h264}}}
    audio = {"audioDescriptions": [{"codecSettings": {"codec": "AAC", "aacSettings": aac}}]}
    cmaf = {
        "destination": destination,
        "segmentLength": segment_seconds,
        "fragmentLength": segment_seconds,
        "segmentControl": "SEGMENTED_FILES",
        "manifestDurationFormat": "FLOATING_POINT",
        "codecSpecification": "RFC_6381",
        "writeHlsManifest": "ENABLED" if hls else "DISABLED",
        "writeDashManifest": "ENABLED" if dash else "DISABLED",
    }
    container = {"containerSettings": {"container": "CMFC"}}
    group = {
        "outputGroupSettings": {"type": "CMAF_GROUP_SETTINGS", "cmafGroupSettings": cmaf},
        # AWS's default of 600 kbit/s would leave an easy or small input with one rung.
        "automatedEncodingSettings": {"abrSettings": {"minAbrBitrate": 250_000}},
        "outputs": [
            container | video | {"nameModifier": "-video"},
            container | audio | {"nameModifier": "-audio"},
        ],
    }
    return {"inputs": [_DEFAULT_AUDIO], "outputGroups": [group]}


def local_spec(
    document: Document, inputs: Sequence[Location], bucket: str, settings: Settings
) -> JobSpec:
    """The job, on `inputs` and named after the first of them. Raises ApiError."""
    addresses = [f"s3://{each.bucket}/{each.key}" for each in inputs]
    places = _filled(document.get("inputs") or [_DEFAULT_AUDIO], addresses)
    own: Document = {
        "inputs": list(chain.from_iterable(places)),
        "outputGroups": [_redirected(group, bucket) for group in document.get("outputGroups", ())],
    }
    if followed := document.get("followSource"):
        own["followSource"] = followed + sum(len(each) - 1 for each in places[: followed - 1])
    now = now_millis()
    try:
        return translate(document | own, new_id(now), "", now, settings, named_after=addresses[0])
    except BadSetting as error:
        raise invalid(str(error)) from None


def _filled(own: Sequence[Document], addresses: Sequence[str]) -> list[list[Document]]:
    """What each of the job's inputs becomes. Those that name no file take the addresses.

    If all name one, each of those files is replaced, wherever it occurs.
    """
    files = {n: each.get("fileInput") for n, each in enumerate(own) if "videoGenerator" not in each}
    places = [[n] for n, file in files.items() if not file] or [
        [n for n in files if files[n] == file] for file in dict.fromkeys(files.values())
    ]
    if len(places) == len(addresses):
        taken = {n: [each] for place, each in zip(places, addresses, strict=True) for n in place}
    elif list(map(len, places)) == [1]:
        taken = {places[0][0]: list(addresses)}
    elif not places:
        raise invalid("The job's inputs are all generated; add one with no FileInput for the file.")
    else:
        raise invalid(
            f"The job's inputs take {len(places)} file(s), and got {len(addresses)}. Leave "
            "FileInput out of the one input that stands for your files, and put the other inputs' "
            "files beside the job's; or give that many files, with --join."
        )
    return [
        [each | {"fileInput": address} for address in taken[n]] if n in taken else [each]
        for n, each in enumerate(own)
    ]


def _redirected(group: Document, bucket: str) -> Document:
    """It keeps the folder of its destination, and its files are named after the input."""
    changes = {}
    for name, own in group.get("outputGroupSettings", {}).items():
        if isinstance(own, dict):
            key = "".join(own.get("destination", "").split("/", 3)[3:])
            key = key if "$fn$" in key else key[: key.rfind("/") + 1]
            changes[name] = {"destination": f"s3://{bucket}/{key}"}
    redirected: Document = merged(group, {"outputGroupSettings": changes})
    return redirected
