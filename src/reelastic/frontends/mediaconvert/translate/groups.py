"""A job's output groups: its outputs and manifests, none of which may share a name."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reelastic.frontends.mediaconvert.translate import (
    captions,
    containers,
    encryption,
    ladders,
    naming,
    streams,
    trick_play,
)
from reelastic.frontends.mediaconvert.translate.files import FileGroup, Group
from reelastic.frontends.mediaconvert.translate.reader import (
    HINT,
    HONOURED,
    BadSetting,
    Job,
    Node,
    Rules,
    each,
)
from reelastic.packaging.names import manifest_keys
from reelastic.spec.job import JobSpec, ManifestSpec, OutputSpec
from reelastic.spec.names import PLANNED, fields_of, literal

# By type: the member that has its settings, and its class.
_GROUPS: dict[str, tuple[str, type[Group]]] = {
    "FILE_GROUP_SETTINGS": ("fileGroupSettings", FileGroup),
    "HLS_GROUP_SETTINGS": ("hlsGroupSettings", streams.HlsGroup),
    "DASH_ISO_GROUP_SETTINGS": ("dashIsoGroupSettings", streams.DashGroup),
    "CMAF_GROUP_SETTINGS": ("cmafGroupSettings", streams.CmafGroup),
    "MS_SMOOTH_GROUP_SETTINGS": ("msSmoothGroupSettings", streams.SmoothGroup),
}
_MEMBERS = [member for member, _ in _GROUPS.values()]

RULES: Rules = {
    **captions.RULES,
    **containers.RULES,
    **encryption.RULES,
    **ladders.RULES,
    **naming.RULES,
    **streams.RULES,
    **trick_play.RULES,
    "OutputGroup": {
        **each(HONOURED, "automatedEncodingSettings outputGroupSettings outputs"),
        **each(HINT, "name customName"),
    },
    "OutputGroupSettings": dict.fromkeys(["type", *_MEMBERS], HONOURED),
    "FileGroupSettings": each(HONOURED, "destination destinationSettings"),
    "Output": {
        **each(HONOURED, "containerSettings videoDescription audioDescriptions"),
        **each(HONOURED, "captionDescriptions extension nameModifier outputSettings"),
        "preset": HINT,  # it has been merged in
    },
}


class GroupMembers(NamedTuple):
    """Indexes in the spec, and so in the result."""

    outputs: list[int]
    manifests: list[int]  # the main ones before the additional, and an MPD before its playlist


def group_members(spec: JobSpec) -> list[GroupMembers]:
    """For each output group, in the order of the settings."""
    groups = [GroupMembers([], []) for _ in range(spec.outputs[-1].group + 1)]
    for index, output in enumerate(spec.outputs):
        groups[output.group].outputs.append(index)
    for index, manifest in enumerate(spec.manifests):
        groups[spec.outputs[manifest.outputs[0]].group].manifests.append(index)
    return groups


def outputs_and_manifests(job: Job) -> tuple[tuple[OutputSpec, ...], tuple[ManifestSpec, ...]]:
    if not job.root.need("outputGroups"):
        raise job.root.error("Should have at least 1 items", "outputGroups")
    outputs: list[OutputSpec] = []
    manifests: list[ManifestSpec] = []
    taken: dict[tuple[str, str], str] = {}
    groups = [_group(node, n, job) for n, node in enumerate(job.root.items("outputGroups"))]
    _refuse_captures_alone([node for group in groups for node in group.nodes])
    for group in groups:
        own = captions.with_captions(group, group.outputs())
        listings = list(group.manifests(len(outputs)))
        for node, name in _names(group, own, listings):
            place = (group.naming.destination.bucket, name)
            if place in taken:
                raise node.error(
                    f"Writes a file of the same name as {taken[place]}; "
                    "give it another name modifier or destination"
                )
            taken[place] = node.pointer
        outputs += own
        manifests += listings
    return tuple(outputs), tuple(manifests)


def _group(node: Node, number: int, job: Job) -> Group:
    node.need("outputGroupSettings")
    kinds = node.child("outputGroupSettings")
    given = [kind for kind, (member, _) in _GROUPS.items() if kinds.value.get(member)]
    member, build = kinds.choose("type", _GROUPS, given[0] if len(given) == 1 else None)
    kinds.need(member)
    kinds.unused(*_MEMBERS)  # the type decides
    return build(node, kinds.child(member), number, job)


def _refuse_captures_alone(outputs: Sequence[Node]) -> None:
    videos = (output.value.get("videoDescription", {}) for output in outputs)
    if all(video.get("codecSettings", {}).get("codec") == "FRAME_CAPTURE" for video in videos):
        raise BadSetting(
            "",
            "The only outputs in your job are Frame capture to JPEG. "
            "You must include at least one output that has full video.",
        )


def _names(
    group: Group, outputs: Sequence[OutputSpec], manifests: Sequence[ManifestSpec]
) -> Iterator[tuple[Node, str]]:
    """The templates that do not wait for the plan. The engine checks the others."""
    for manifest in manifests:
        yield from ((group.settings, literal(key)) for key in manifest_keys(manifest))
    for node, output in zip(group.nodes, outputs, strict=True):
        names = output.names
        for name in (names.media, names.init, names.playlist, names.iframe_playlist):
            if name and not any(field in PLANNED for field, _ in fields_of(name)):
                yield node, name
