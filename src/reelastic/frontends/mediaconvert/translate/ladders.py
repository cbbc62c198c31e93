"""Automated ABR: the one video output of a streaming group stands for a ladder."""

from collections.abc import Sequence
from fractions import Fraction

from reelastic.frontends.mediaconvert.translate.reader import HONOURED, Node, Rules, each
from reelastic.spec.facts import Size
from reelastic.spec.job import VideoSpec
from reelastic.spec.quality import Ladder

_SIZE = each(HONOURED, "width height")
# By type, the member that it reads.
_RULES = {
    "MIN_TOP_RENDITION_SIZE": "minTopRenditionSize",
    "MIN_BOTTOM_RENDITION_SIZE": "minBottomRenditionSize",
    "FORCE_INCLUDE_RENDITIONS": "forceIncludeRenditions",
    "ALLOWED_RENDITIONS": "allowedRenditions",
}
RULES: Rules = {
    "AutomatedEncodingSettings": {"abrSettings": HONOURED},
    "AutomatedAbrSettings": each(
        HONOURED, "maxAbrBitrate maxQualityLevel maxRenditions minAbrBitrate rules"
    ),
    "AutomatedAbrRule": dict.fromkeys(["type", *_RULES.values()], HONOURED),
    "AllowedRenditionSize": {**_SIZE, "required": HONOURED},
    "ForceIncludeRenditionSize": _SIZE,
    "MinBottomRenditionSize": _SIZE,
    "MinTopRenditionSize": _SIZE,
}


def abr_settings(group: Node) -> Node | None:
    """Even empty ones ask for a ladder."""
    automated = group.child("automatedEncodingSettings")
    return automated.child("abrSettings") if "abrSettings" in automated.value else None


def ladder_spec(abr: Node, picture: Node, video: VideoSpec) -> Ladder:
    """`picture` is the video description, whose size is the largest."""
    if video.rate_control.mode != "qvbr":
        raise picture.error("Automated ABR needs the rateControlMode QVBR", "codecSettings")
    if video.field_order != "progressive" or video.follow_fields:
        raise picture.error("Automated ABR needs the interlaceMode PROGRESSIVE", "codecSettings")
    if video.graphics or (video.framing and video.framing.position):
        name = "videoPreprocessors/imageInserter" if video.graphics else "position"
        raise picture.error("Is in pixels, and automated ABR has no one size", name)
    highest = abr.get("maxAbrBitrate", video.rate_control.bit_rate)
    if video.rate_control.buffer_size:
        raise picture.error("Automated ABR sets hrdBufferSize itself; remove it", "codecSettings")
    lowest = abr.get("minAbrBitrate", min(600_000, highest))
    if lowest > highest:
        raise abr.error("Must be at most maxAbrBitrate", "minAbrBitrate")
    if not 1 <= (level := abr.get("maxQualityLevel", video.rate_control.level)) <= 10:
        raise abr.error("Must be from 1 to 10", "maxQualityLevel")
    given = _rules(abr)
    allowed = given.get("allowedRenditions", [])
    if allowed and "forceIncludeRenditions" in given:
        raise abr.error("Use ALLOWED_RENDITIONS or FORCE_INCLUDE_RENDITIONS, not both", "rules")
    required = given.get("forceIncludeRenditions") or [
        node for node in allowed if node.get("required") == "ENABLED"
    ]
    most = abr.get("maxRenditions", 15)
    if len(required) >= most + bool(allowed and _largest(allowed) in required):
        raise abr.error("Must leave room for the required sizes and the largest", "maxRenditions")
    bottom = given.get("minBottomRenditionSize", [])
    top = given.get("minTopRenditionSize", [])
    # The top rung is as large as it may be, so its minimum can only conflict with other settings.
    for least in (*bottom, *top):
        _require_within(least, picture, "the video description's")
        if allowed:
            _require_within(least, _largest(allowed), "the largest allowed")
    for least in bottom:
        for node in (*top, *required, *allowed):
            _require_within(least, node, "that of every other rule")
    for node in (*required, *allowed):
        _require_within(node, picture, "the video description's")
    return Ladder(
        level=Fraction(level).limit_denominator(100),
        most_rungs=most,
        min_bit_rate=lowest,
        max_bit_rate=highest,
        max_width=picture.get("width"),
        max_height=picture.get("height"),
        smallest=_size(bottom[0]) if bottom else None,
        required=tuple(map(_size, required)),
        allowed=tuple(map(_size, allowed)),
    )


def _rules(abr: Node) -> dict[str, list[Node]]:
    """The sizes of each rule, by its member."""
    given: dict[str, list[Node]] = {}
    for rule in abr.items("rules"):
        rule.unused(*_RULES.values())  # the type decides
        if (name := rule.choose("type", _RULES)) in given:
            raise rule.error("Each type of rule may be given once", "type")
        if not rule.need(name):
            raise rule.error("Needs a size", name)
        given[name] = [rule.child(name)] if name.startswith("min") else rule.items(name)
        for node in given[name]:
            _size(node)
    return given


def _size(node: Node) -> Size:
    for name in ("width", "height"):
        if node.need(name) % 2:
            raise node.error("Must be even", name)
    return Size(node.get("width"), node.get("height"))


def _largest(sizes: Sequence[Node]) -> Node:
    return max(sizes, key=lambda node: node.get("width") * node.get("height"))


def _require_within(size: Node, limit: Node, whose: str) -> None:
    for name in ("width", "height"):
        if size.get(name) > limit.get(name, size.get(name)):
            raise size.error(f"Must be at most {whose}", name)
