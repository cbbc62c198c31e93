"""What inputs and outputs both say of a picture: rectangles, overlays and HDR metadata."""

from fractions import Fraction

from reelastic.frontends.mediaconvert.translate.reader import HONOURED, Node, Rules, each
from reelastic.spec.encodes import Showing
from reelastic.spec.facts import BT601, BT709, BT2020, HLG, PQ, Colour, HdrMetadata, Mastering, Rect
from reelastic.spec.job import Graphic

SDR_WHITE = 100  # nits; the default of each sdrReferenceWhiteLevel
REC_601 = Colour(BT601, BT601, BT601)
REC_709 = Colour(BT709, BT709, BT709)
HDR10 = Colour(BT2020, BT2020, PQ)
HLG_2020 = Colour(BT2020, BT2020, HLG)

_CHROMATICITIES = [
    point + axis
    for point in ("redPrimary", "greenPrimary", "bluePrimary", "whitePoint")
    for axis in "XY"
]
_MASTERING = [*_CHROMATICITIES, "maxLuminance", "minLuminance"]
_LIGHT_LEVELS = ["maxContentLightLevel", "maxFrameAverageLightLevel"]

RULES: Rules = {
    "Rectangle": each(HONOURED, "x y width height"),
    "ImageInserter": each(HONOURED, "insertableImages sdrReferenceWhiteLevel"),
    "InsertableImage": {
        **each(HONOURED, "imageInserterInput imageX imageY width height layer opacity"),
        **each(HONOURED, "startTime duration fadeIn fadeOut"),
    },
    "Hdr10Metadata": dict.fromkeys(_MASTERING + _LIGHT_LEVELS, HONOURED),
}


def rectangle(node: Node) -> Rect | None:
    if not node:
        return None
    for name in node.value:
        if node.get(name) % 2:
            raise node.error("Must be an even number", name)
    return Rect(node.get("x", 0), node.get("y", 0), node.need("width"), node.need("height"))


def graphics(inserter: Node) -> tuple[Graphic, ...]:
    """Of an ImageInserter, from the lowest layer up."""
    white = inserter.get("sdrReferenceWhiteLevel", SDR_WHITE)
    images = sorted(inserter.items("insertableImages"), key=lambda image: image.get("layer", 0))
    return tuple(_graphic(image, white) for image in images)


def _graphic(node: Node, white: int) -> Graphic:
    from reelastic.frontends.mediaconvert.translate.inputs import location, timecode

    duration, fade_in, fade_out = (
        Fraction(node.get(name, 0), 1000) for name in ("duration", "fadeIn", "fadeOut")
    )
    return Graphic(
        image=location(node, "imageInserterInput"),
        x=node.need("imageX"),
        y=node.need("imageY"),
        width=node.get("width") or None,
        height=node.get("height") or None,
        opacity=Fraction(node.get("opacity", 50), 100),
        start=timecode(node, "startTime"),
        showing=Showing(duration=duration or None, fade_in=fade_in, fade_out=fade_out),
        white=white,
    )


def hdr_metadata(node: Node) -> HdrMetadata:
    """Of an Hdr10Metadata. Each of its two parts is given whole, or not at all."""
    if not node:
        return HdrMetadata()
    mastering = levels = None
    if any(node.get(name) for name in _MASTERING):
        points = tuple(node.need(name) for name in _CHROMATICITIES)
        mastering = Mastering(points, node.need("maxLuminance"), node.get("minLuminance", 0))
    node.unused(*_MASTERING)
    if any(name in node.value for name in _LIGHT_LEVELS):
        levels = node.need(_LIGHT_LEVELS[0]), node.need(_LIGHT_LEVELS[1])
    return HdrMetadata(mastering, levels)
