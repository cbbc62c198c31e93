"""A streaming group's images for trick play."""

from fractions import Fraction

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate.reader import HONOURED, Node, Rules, each
from reelastic.spec.streaming import LARGEST_SHEET, TrickPlay

OF_GROUP = each(
    HONOURED, "imageBasedTrickPlay imageBasedTrickPlaySettings imageBasedTrickPlayVariants"
)
_OF_SHEETS = {
    **each(HONOURED, "intervalCadence thumbnailHeight thumbnailInterval thumbnailWidth"),
    **each(HONOURED, "tileHeight tileWidth"),
}
RULES: Rules = {
    f"{group}ImageBasedTrickPlay{shape}": _OF_SHEETS
    for group in ("Hls", "DashIso", "Cmaf")
    for shape in ("Settings", "Variant")
}

_WIDTH, _COLUMNS, _ROWS = 312, 5, 4


def trick_play(group: Node, base: str) -> tuple[TrickPlay, ...]:
    """`group` is the group's settings, and `base` the template of its base name."""
    group.unused("imageBasedTrickPlaySettings", "imageBasedTrickPlayVariants")
    match group.get("imageBasedTrickPlay", "NONE"):
        case "NONE":
            return ()
        case "ADVANCED":
            return (_sheets(group.child("imageBasedTrickPlaySettings"), f"{base}_Thumbnail"),)
        case "VARIANTS":
            if not (variants := group.items("imageBasedTrickPlayVariants")):
                raise group.error("imageBasedTrickPlayVariants is a required property")
            return tuple(_sheets(v, f"{base}_Thumbnail{n}") for n, v in enumerate(variants, 1))
        case mode:
            thumbnails = _sheets(Node({}, group.shape), f"{base}_Thumbnail")
            full = _single_frames(f"{base}_FullFrame")
            return (thumbnails,) if mode == "THUMBNAIL" else (thumbnails, full)


def _sheets(node: Node, stem: str) -> TrickPlay:
    usual = "FOLLOW_CUSTOM" if node.get("thumbnailInterval") else "FOLLOW_IFRAME"
    cadence, interval = node.get("intervalCadence", usual), None
    if cadence == "FOLLOW_CUSTOM":
        interval = Fraction(str(node.need("thumbnailInterval")))
        if interval <= 0:
            raise node.error("Must be above 0", "thumbnailInterval")
    per_segment = cadence == "FOLLOW_SEGMENTATION"
    columns = node.get("tileWidth", 1 if per_segment else _COLUMNS)
    rows = node.get("tileHeight", 1 if per_segment else _ROWS)
    if per_segment and columns * rows > 1:
        raise node.error("FOLLOW_SEGMENTATION needs tiles of 1 by 1", "intervalCadence")
    width, height = node.get("thumbnailWidth", _WIDTH), node.get("thumbnailHeight")
    for name, side, step, count in (("Width", width, 8, columns), ("Height", height, 2, rows)):
        if side and side % step:
            raise node.error(f"Must be divisible by {step}", f"thumbnail{name}")
        if (side or step) * count > LARGEST_SHEET:
            raise node.error(f"Gives sheets with a side above {LARGEST_SHEET}", f"tile{name}")
    return replace(
        _single_frames(stem),
        width=width,
        height=height,
        columns=columns,
        rows=rows,
        interval=interval,
        per_segment=per_segment,
    )


def _single_frames(stem: str) -> TrickPlay:
    return TrickPlay(name=stem + "_{number:09}.jpg", playlist=f"{stem}.m3u8")
